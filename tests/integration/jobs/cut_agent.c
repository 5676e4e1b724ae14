/* Preloaded on a board. It makes a real nsys agent drop its caller's connection, as it does by chance on a busy board.
 * Each cut uses up one of the files /cuts/early-N or /cuts/late. A late cut waits for the file /cuts/running. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int accepted;

static int take_early_cut(void) {
    char path[32];
    for (int number = 1; number < 10; number++) {
        snprintf(path, sizeof path, "/cuts/early-%d", number);
        if (unlink(path) == 0) return 1;
    }
    return 0;
}

static void *cut_late(void *connection) {
    while (access("/cuts/running", F_OK) != 0) usleep(10000);
    shutdown((long)connection, SHUT_RDWR);
    return NULL;
}

int accept(int listener, struct sockaddr *address, socklen_t *length) {
    long connection = syscall(SYS_accept4, listener, address, length, 0);
    if (connection < 0 || strcmp(program_invocation_short_name, "nsys") != 0 || accepted++) return connection;
    if (take_early_cut()) {
        close(connection);
        errno = EAGAIN;
        return -1;
    }
    pthread_t thread;
    if (unlink("/cuts/late") == 0) pthread_create(&thread, NULL, cut_late, (void *)connection);
    return connection;
}
