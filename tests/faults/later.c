/* Preloaded into a server, puts its wall clock SECONDS_AHEAD. libfaketime hangs Debian's Redis 7.0 as it starts. */

#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

static long ahead;

/* The server overwrites its environment to set its process title, so this is read before it runs. */
__attribute__((constructor)) static void read_environment(void) { ahead = atol(getenv("SECONDS_AHEAD")); }

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    *now = (struct timeval){.tv_sec = real.tv_sec + ahead, .tv_usec = real.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *out) {
    struct timeval now;
    gettimeofday(&now, NULL);
    if (out) *out = now.tv_sec;
    return now.tv_sec;
}
