// Does what a shell cannot. The first argument picks a scenario, which exits 0 if all went as it does untraced.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds) \
  do { if (!(holds)) { fprintf(stderr, "line %d: %s: %m\n", __LINE__, #holds); exit(1); } } while (0)

static char **args;
static volatile sig_atomic_t heard;
static void hear(int signal) { (void)signal; heard++; }

static void handle(int signal, int flags) {
  struct sigaction action = {.sa_handler = hear, .sa_flags = flags};
  CHECK(!sigaction(signal, &action, NULL));
}

static void alarm_every(long micros) {
  struct itimerval timer = {{0, micros}, {0, micros}};
  CHECK(!setitimer(ITIMER_REAL, &timer, NULL));
}

static void read_file(const char *path) {
  int fd = open(path, O_RDONLY);
  CHECK(fd >= 0 && !close(fd));
}

static void reap(pid_t child) {
  int status;
  while (waitpid(child, &status, 0) < 0) CHECK(errno == EINTR);
  CHECK(status == 0);
}

// Each call must succeed, and take effect once.
static void *churn(void *name) {
  char other[32];
  struct stat it;
  snprintf(other, sizeof other, "%s-moved", (char *)name);
  for (int start = heard, round = 0; round < 300 || heard < start + 300; round++) {
    CHECK(!mkdir(name, 0777) && !stat(name, &it) && !rename(name, other) && !rmdir(other));
    read_file("a");
    int fifo = open("fifo", O_RDONLY | O_NONBLOCK);
    CHECK(fifo >= 0 && !close(fifo));
  }
  return NULL;
}

static void storm(void) {
  pthread_t threads[2];
  char *names[] = {"one", "two"};
  handle(SIGALRM, strcmp(args[0], "restart") ? 0 : SA_RESTART);
  alarm_every(atol(args[1]));
  for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, churn, names[i]));
  churn("main");
  for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));
}

static void socket_storm(void) {
  int pair[2], server = socket(AF_UNIX, SOCK_STREAM, 0);
  struct sockaddr_un address = {AF_UNIX, "socket"};
  char byte = 0;
  struct iovec data = {&byte, 1};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
  CHECK(!bind(server, (void *)&address, sizeof address) && !listen(server, 8));
  handle(SIGALRM, 0);
  alarm_every(atol(args[0]));
  while (heard < 500) {
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!connect(client, (void *)&address, sizeof address));
    CHECK(!close(accept(server, NULL, NULL)) && !close(client));
    for (int i = 0; i < 5; i++) CHECK(sendmsg(pair[0], &message, 0) == 1 && read(pair[1], &byte, 1) == 1);
  }
}

// Nothing but a signal ends these calls.
static void blocked(void) {
  int pair[2], server = socket(AF_UNIX, SOCK_STREAM, 0), dir = open(".", O_RDONLY);
  struct sockaddr_un address = {AF_UNIX, "socket"};
  static char bytes[4096];
  struct iovec data = {bytes, sizeof bytes};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  struct open_how how = {.flags = O_RDONLY};
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
  while (sendmsg(pair[0], &message, MSG_DONTWAIT) > 0) {}
  CHECK(!bind(server, (void *)&address, sizeof address) && !listen(server, 0));
  CHECK(!connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address));
  handle(SIGALRM, 0);
  alarm_every(20000);
  CHECK(open("fifo", O_RDONLY) < 0 && errno == EINTR);
  CHECK(openat(dir, "fifo", O_WRONLY) < 0 && errno == EINTR);
  CHECK(syscall(SYS_openat2, dir, "fifo", &how, sizeof how) < 0 && errno == EINTR);
  CHECK(open("/proc/self/cwd/fifo", O_RDONLY) < 0 && errno == EINTR);
  CHECK(sendmsg(pair[0], &message, 0) < 0 && errno == EINTR);
  CHECK(sendto(pair[0], bytes, sizeof bytes, 0, NULL, 0) < 0 && errno == EINTR);
  CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address) < 0 && errno == EINTR);
  CHECK(read(pair[0], bytes, 1) < 0 && errno == EINTR);
}

static void blocked_with_restart(void) {
  handle(SIGUSR1, SA_RESTART);
  pid_t child = fork();
  if (!child) {
    for (int i = 0; i < 5; i++) { usleep(10000); kill(getppid(), SIGUSR1); }
    _exit(open("fifo", O_WRONLY) < 0);
  }
  read_file("fifo");
  reap(child);
  CHECK(heard);
}

// A child sends signals that are ignored by default, and then what the parent waits for.
static void ignored(void) {
  int pair[2], poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  struct timeval limit = {.tv_sec = 600};
  char byte;
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !epoll_ctl(poller, EPOLL_CTL_ADD, pair[0], &event));
  CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
  pid_t child = fork();
  if (!child) {
    for (int i = 1; i <= 10; i++) {
      usleep(10000);
      kill(getppid(), i % 2 ? SIGCHLD : SIGWINCH);
      if (i % 5 == 0) CHECK(write(pair[1], "x", 1) == 1);
    }
    _exit(0);
  }
  CHECK(epoll_wait(poller, &event, 1, -1) == 1 && read(pair[0], &byte, 1) == 1);
  CHECK(recv(pair[0], &byte, 1, 0) == 1);
  reap(child);
}

static siginfo_t last;
static void keep_info(int signal, siginfo_t *info, void *context) { (void)signal, (void)context; last = *info; }

static void signal_info(void) {
  struct sigaction action = {.sa_sigaction = keep_info, .sa_flags = SA_SIGINFO};
  CHECK(!sigaction(SIGRTMIN, &action, NULL) && !sigaction(SIGTRAP, &action, NULL));
  CHECK(!sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 42}));
  CHECK(last.si_code == SI_QUEUE && last.si_value.sival_int == 42 && last.si_pid == getpid());
  CHECK(!raise(SIGTRAP) && last.si_signo == SIGTRAP);
}

static void job_control(void) {
  volatile long *count = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int status, stops[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
  for (int i = 1; i < 4; i++) signal(stops[i], SIG_DFL);
  handle(SIGCONT, 0);
  pid_t child = fork();
  if (!child) for (;; ++*count) CHECK(!access("a", F_OK));
  CHECK(!setpgid(child, child));
  for (int i = 0; i < 12; i++) {
    CHECK(!kill(child, stops[i % 4]) && waitpid(child, &status, WUNTRACED) == child);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == stops[i % 4]);
    long stopped_at = *count;
    usleep(10000);
    CHECK(*count == stopped_at);
    CHECK(!kill(child, SIGCONT) && waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    while (*count == stopped_at) CHECK(!usleep(100) && !waitpid(child, &status, WNOHANG));
  }
  CHECK(!kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED) == child);
  CHECK(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
}

static void *read_a(void *unused) { read_file("a"); return unused; }
static void *run_args(void *unused) { execv(args[0], args); CHECK(0); return unused; }

static void in_thread(void *(*work)(void *)) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
}

static void threads(void) { in_thread(read_a); }
static void exec_from_thread(void) { in_thread(run_args); }

static void *outlive(void *first) { CHECK(!pthread_join((pthread_t)first, NULL)); read_file("a"); exit(7); }

static void first_thread_exits(void) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, outlive, (void *)pthread_self()));
  pthread_exit(NULL);
}

static void spawns(void) {
  pid_t child = vfork();
  if (!child) { execv(args[0], args); _exit(1); }
  reap(child);
  CHECK(posix_spawn(&child, "missing", NULL, NULL, args, environ) == ENOENT);
  CHECK(!posix_spawn(&child, args[0], NULL, NULL, args, environ));
  reap(child);
}

// A child whose pidfd is readable can be reaped at once, by its id or by that pidfd.
static void pidfds(void) {
  for (int round = 0; round < 600; round++) {
    pid_t child = fork();
    if (!child) usleep(100), _exit(0);
    struct pollfd ended = {syscall(SYS_pidfd_open, child, 0), POLLIN, 0};
    while (poll(&ended, 1, 0) != 1) {}
    siginfo_t info = {0};
    if (round % 3 == 0) info.si_pid = waitpid(child, NULL, WNOHANG);
    if (round % 3 == 1) CHECK(!waitid(P_PID, child, &info, WEXITED | WNOHANG));
    if (round % 3 == 2) CHECK(!waitid(P_PIDFD, ended.fd, &info, WEXITED | WNOHANG));
    CHECK(info.si_pid == child);
    close(ended.fd);
  }
}

static void exec_descriptor(void) { fexecve(open(args[0], O_PATH), args, environ); CHECK(0); }

static void parent_death(void) {
  CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
  usleep(50000);
}

static void descriptors(void) {
  struct stat it;
  int dir = open("dir", O_PATH);
  struct open_how plain = {.flags = O_RDONLY}, jailed = {.flags = O_RDONLY, .resolve = RESOLVE_IN_ROOT};
  CHECK(openat(dir, "read", O_RDONLY) >= 0 && !fstatat(dir, "statted", &it, 0));
  CHECK(!fstatat(dir, "flagged", &it, AT_EMPTY_PATH) && !fstatat(dir, "", &it, AT_EMPTY_PATH));
  CHECK(syscall(SYS_openat2, dir, "second", &plain, sizeof plain) >= 0);
  CHECK(syscall(SYS_openat2, dir, "/../jailed", &jailed, sizeof jailed) >= 0);
  CHECK(!fstat(openat(dir, "pinned", O_PATH), &it));
  CHECK(!fchdir(dir) && !access("here", F_OK));
  CHECK(openat(-5, "nowhere", O_RDONLY) < 0 && syscall(SYS_openat, dir, 8, 0) < 0 && errno == EFAULT);
}

static void page_edge(void) {
  long size = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(!munmap(pages + 2 * size, size));
  read_file(strcpy(pages + 2 * size - 2, "a"));
  read_file(strcpy(pages + size - 3, "across"));
}

static void swap(void) { CHECK(!renameat2(AT_FDCWD, args[0], AT_FDCWD, args[1], RENAME_EXCHANGE)); }
static void failed_rename(void) { CHECK(rename(args[0], args[1]) < 0); }

static void name_later(void) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", open(".", O_TMPFILE | O_WRONLY, 0666));
  CHECK(!linkat(AT_FDCWD, link, AT_FDCWD, "named", AT_SYMLINK_FOLLOW));
}

static void too_deep(void) {
  char name[201] = {0};
  memset(name, 'x', 200);
  for (int i = 0; i < 25; i++) CHECK(!mkdir(name, 0777) && !chdir(name));
}

static void ring(void) { CHECK(syscall(SYS_io_uring_setup, 1, &(char[120]){0}) < 0 && errno == ENOSYS); }

// `unix PATH`, `abstract NAME`, `tcp PORT` or `udp PORT`, on loopback.
static struct sockaddr_storage address;
static socklen_t length;

static int open_socket(void) {
  struct sockaddr_un *local = (void *)&address;
  int is_abstract = !strcmp(args[0], "abstract");
  if (is_abstract || !strcmp(args[0], "unix")) {
    local->sun_family = AF_UNIX;
    strcpy(local->sun_path + is_abstract, args[1]);
    length = offsetof(struct sockaddr_un, sun_path) + strlen(args[1]) + 1;
    return socket(AF_UNIX, SOCK_STREAM, 0);
  }
  struct sockaddr_in ip = {.sin_family = AF_INET, .sin_port = htons(atoi(args[1])), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  memcpy(&address, &ip, length = sizeof ip);
  return socket(AF_INET, strcmp(args[0], "udp") ? SOCK_STREAM : SOCK_DGRAM, 0);
}

static void calls(void) { int fd = open_socket(); CHECK(!connect(fd, (void *)&address, length) && write(fd, "x", 1) == 1); }
static void calls_nobody(void) { int fd = open_socket(); CHECK(connect(fd, (void *)&address, length) < 0); }
static void only_connects(void) { int fd = open_socket(); CHECK(!connect(fd, (void *)&address, length)); }
static void sends_to(void) { int fd = open_socket(); CHECK(sendto(fd, "x", 1, 0, (void *)&address, length) == 1); }

static void sends_message(void) {
  int fd = open_socket();
  struct mmsghdr message = {.msg_hdr = {.msg_name = &address, .msg_namelen = length}};
  CHECK(strcmp(args[2], "many") ? !sendmsg(fd, &message.msg_hdr, 0) : sendmmsg(fd, &message, 1, 0) == 1);
}

static void serves_itself(void) {
  int server = open_socket(), is_udp = !strcmp(args[0], "udp");
  CHECK(!bind(server, (void *)&address, length) && !getsockname(server, (void *)&address, &length));
  CHECK(is_udp || !listen(server, 8));
  pid_t child = fork();
  if (!child) {
    int fd = socket(address.ss_family, is_udp ? SOCK_DGRAM : SOCK_STREAM, 0);
    CHECK(!connect(fd, (void *)&address, length) && write(fd, "x", 1) == 1);
    CHECK(!is_udp || read(fd, &(char){0}, 1) == 1);
    _exit(0);
  }
  CHECK(!is_udp || recvfrom(server, &(char){0}, 1, 0, (void *)&address, &length) == 1);
  CHECK(!is_udp || sendto(server, "x", 1, 0, (void *)&address, length) == 1);
  reap(child);
}

static long filter(int number, unsigned action, int flags) {
  struct sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, program});
}

// `NUMBER refuse|kill|listen PROGRAM...` runs a program in a sandbox.
static void denying(void) {
  if (!strcmp(args[1], "listen")) {
    CHECK(dup(filter(atoi(args[0]), SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER)) >= 0);
  } else {
    CHECK(!filter(atoi(args[0]), strcmp(args[1], "kill") ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS, 0));
  }
  args += 2;
  run_args(NULL);
}

// These only make the call, with arguments by which it changes nothing.
static void debugs(void) { ptrace(PTRACE_TRACEME, 0, NULL, NULL); }
static void listens(void) { filter(SYS_acct, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER); }
static void mounts(void) { CHECK(mount("none", "missing", "tmpfs", 0, NULL) < 0); }
static void changes_root(void) { CHECK(chroot("missing") < 0); }
static void enters(void) { CHECK(syscall(SYS_setns, -1, 0) < 0); }
static void unknown_call(void) { CHECK(syscall(1000) < 0); }
static void hides(void) { CHECK(!prctl(PR_SET_DUMPABLE, 0)); read_file("a"); }

static void other_abi(void) {
#ifdef __x86_64__
  long result = 20; // getpid
  __asm__ volatile("int $0x80" : "+a"(result) : : "memory");
#endif
}

int main(int count, char **words) {
#define SCENARIO(name) {#name, name}
  struct { const char *name; void (*run)(void); } scenarios[] = {
      SCENARIO(storm), SCENARIO(socket_storm), SCENARIO(blocked), SCENARIO(blocked_with_restart),
      SCENARIO(ignored), SCENARIO(signal_info), SCENARIO(job_control), SCENARIO(threads),
      SCENARIO(exec_from_thread), SCENARIO(first_thread_exits), SCENARIO(spawns), SCENARIO(exec_descriptor),
      SCENARIO(parent_death), SCENARIO(descriptors), SCENARIO(page_edge), SCENARIO(swap),
      SCENARIO(failed_rename), SCENARIO(name_later), SCENARIO(too_deep), SCENARIO(ring), SCENARIO(calls),
      SCENARIO(calls_nobody), SCENARIO(only_connects), SCENARIO(sends_to), SCENARIO(sends_message),
      SCENARIO(serves_itself), SCENARIO(denying), SCENARIO(debugs), SCENARIO(listens), SCENARIO(mounts),
      SCENARIO(changes_root), SCENARIO(enters), SCENARIO(unknown_call), SCENARIO(hides), SCENARIO(other_abi),
      SCENARIO(pidfds),
  };
  args = words + 2;
  for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
    if (!strcmp(words[1], scenarios[i].name)) return scenarios[i].run(), 0;
  }
  return 2;
}
