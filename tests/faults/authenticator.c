/* A module with one command, LOGIN rule..., which gives its client a new user that is in no ACL list. */

#include <stddef.h>

static int (*reply)(void *context, const char *text);
static const char *(*text_of)(void *string, size_t *length);
static void *(*create_user)(const char *name);
static int (*add_rule)(void *user, const char *rule);
static int (*authenticate)(void *context, void *user, void *callback, void *data, void *client_id);

static int login(void *context, void **argv, int argc) {
    void *user = create_user("from-a-module");
    for (int at = 1; at < argc; at++) add_rule(user, text_of(argv[at], NULL));
    authenticate(context, user, NULL, NULL, NULL);
    return reply(context, "OK");
}

int RedisModule_OnLoad(void *context, void **argv, int argc) {
    /* A context begins with the function that looks up all others. */
    int (*find)(const char *name, void *function) = *(void **)context;
    void (*name_module)(void *context, const char *name, int version, int api_version);
    int (*create_command)(void *context, const char *name, void *function, const char *flags, int, int, int);
    find("RedisModule_SetModuleAttribs", &name_module);
    find("RedisModule_CreateCommand", &create_command);
    find("RedisModule_ReplyWithSimpleString", &reply);
    find("RedisModule_StringPtrLen", &text_of);
    find("RedisModule_CreateModuleUser", &create_user);
    find("RedisModule_SetModuleUserACL", &add_rule);
    find("RedisModule_AuthenticateClientWithUser", &authenticate);
    name_module(context, "authenticator", 1, 1);
    return create_command(context, "login", login, "", 0, 0, 0);
}
