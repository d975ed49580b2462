#include "ingest/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_STEM "whywait-windows-"

const char *scratch_parent(void)
{
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/tmp";
}

/* Anybody can make a folder or a link of that name, so it is used only if it is ours. Else -1. */
static int open_own(const char *path)
{
    struct stat status;
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid()))
        return fd;
    close(fd);
    return -1;
}

/* Closes `fd`, which open_own gave for `path`. */
static void remove_folder(const char *path, int fd)
{
    DIR *files = fd >= 0 ? fdopendir(fd) : NULL;
    if (!files)
        return;
    for (const struct dirent *file; (file = readdir(files));)
        unlinkat(fd, file->d_name, 0);
    rmdir(path);
    closedir(files);
}

void scratch_remove_abandoned(void)
{
    DIR *files = opendir(scratch_parent());
    for (const struct dirent *file; files && (file = readdir(files));) {
        if (fnmatch(FOLDER_STEM "??????", file->d_name, 0) != 0)
            continue;
        const struct label path = label("%s/%s", scratch_parent(), file->d_name);
        const int fd = open_own(path.text);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_folder(path.text, fd);
        else if (fd >= 0)
            close(fd);
    }
    if (files)
        closedir(files);
}

_Noreturn static void run_remover(const struct scratch *scratch, int pipe_end)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    /* Whoever reads our output must not wait for this process. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    char nothing = 0;
    (void)!TEMP_FAILURE_RETRY(read(pipe_end, &nothing, 1));
    remove_folder(scratch->folder.text, open_own(scratch->folder.text));
    _exit(0);
}

bool scratch_make(struct scratch *scratch, struct error *error)
{
    const char *parent = scratch_parent();
    int ends[2];
    scratch_remove_abandoned();
    *scratch = (struct scratch){label("%s/" FOLDER_STEM "XXXXXX", parent), .folder_fd = -1};
    if (!mkdtemp(scratch->folder.text))
        return FAIL(error, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_format(error, "cannot start a recorder: %s", strerror(errno));
        rmdir(scratch->folder.text);
        return false;
    }
    scratch->remover = fork();
    const bool is_remover = scratch->remover == 0;
    close(ends[is_remover]);
    if (is_remover)
        run_remover(scratch, ends[0]);
    scratch->remover_pipe = ends[1];
    if (scratch_restore(scratch, error))
        return true;
    scratch_remove(scratch);
    return false;
}

bool scratch_restore(struct scratch *scratch, struct error *error)
{
    const char *folder = scratch->folder.text;
    const bool exists = mkdir(folder, 0700) == 0 || errno == EEXIST;
    const int failure = exists ? EEXIST : errno;
    const int fd = open_own(folder);
    if (fd < 0)
        return FAIL(error, "cannot make %s again: %s", folder, strerror(failure));
    flock(fd, LOCK_SH);
    if (scratch->folder_fd >= 0)
        close(scratch->folder_fd);
    scratch->folder_fd = fd;
    return true;
}

void scratch_remove(struct scratch *scratch)
{
    remove_folder(scratch->folder.text, open_own(scratch->folder.text));
    if (scratch->remover > 0 && kill(scratch->remover, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(scratch->remover, NULL, 0));
    close(scratch->remover_pipe);
    if (scratch->folder_fd >= 0)
        close(scratch->folder_fd);
}
