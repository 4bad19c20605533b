/* Preloaded into a server, puts its wall clock SECONDS_AHEAD. While the file STEP_BACK_WHILE_EXISTS exists, each
 * reading also steps it back. libfaketime hangs Debian's Redis 7.0 as it starts. */

#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long ahead;
static char switch_file[4096];

/* The server overwrites its environment to set its process title, so this is read before it runs. */
__attribute__((constructor)) static void read_environment(void) {
    const char *path = getenv("STEP_BACK_WHILE_EXISTS");
    ahead = atol(getenv("SECONDS_AHEAD"));
    if (path) strncpy(switch_file, path, sizeof switch_file - 1);
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec real;
    if (*switch_file && access(switch_file, F_OK) == 0) ahead -= 300;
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
