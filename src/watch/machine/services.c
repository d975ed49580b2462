#include "watch/machine/services.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/proc/socket_tables.h"
#include "record/selection/candidates.h"
#include "watch/machine/ends.h"

/* Each look at a Unix socket's peer is a question to the kernel. */
#define UNIX_LOOKS_EACH_SERVICE 64

struct process {
    int32_t pid, parent;
    uint32_t network;
    uint64_t program; /* the inode of its executable */
    uint32_t joined;  /* the place of a process of the same service, or its own */
    bool listens;
};

/* One process's descriptor of a socket. */
struct holding {
    uint32_t process; /* its place */
    struct socket_row row;
};

struct survey {
    VEC(struct process) processes;
    struct map by_pid;
    VEC(struct socket_table) tables;
    struct map by_network;
    VEC(struct holding) holdings;
};

uint64_t address_of_port(uint32_t network, uint16_t port)
{
    return (uint64_t)network << 16 | port;
}

uint64_t address_of_path(const char *path)
{
    return map_hash(path, strlen(path)) | UINT64_C(1) << 63;
}

static uint64_t inode_of(int32_t pid, const char *file)
{
    struct stat status;
    return stat(label("/proc/%d/%s", pid, file).text, &status) == 0 ? status.st_ino : 0;
}

static const struct socket_table *table_of(struct survey *survey, const struct process *process)
{
    const bool is_new = !map_get(&survey->by_network, 0, process->network);
    struct socket_table *table = MAP_ITEM(&survey->by_network, 0, process->network, &survey->tables,
                                          (struct socket_table){0});
    if (is_new)
        socket_table_read(table, process->pid);
    return table;
}

static void list_holdings(struct survey *survey, uint32_t place)
{
    const struct process *process = &survey->processes.items[place];
    DIR *folder = opendir(label("/proc/%d/fd", process->pid).text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char link[64] = "";
        if (readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) <= 0)
            continue;
        const uint64_t inode = socket_inode_in(link);
        const struct socket_row *row =
            inode ? socket_table_find(table_of(survey, process), inode) : NULL;
        if (row && row->protocol != PROTOCOL_UDP)
            VEC_PUSH(&survey->holdings, (struct holding){place, *row});
    }
    if (folder)
        closedir(folder);
}

static void list_processes(struct survey *survey)
{
    struct ids pids = {0};
    proc_list_processes(&pids);
    VEC_EACH (pid, &pids) {
        struct proc_text stat;
        const uint64_t program = inode_of(*pid, "exe");
        if (!program || candidates_is_only_keeper(*pid) || !proc_read(&stat, "/proc/%d/stat", *pid))
            continue;
        const uint32_t place = (uint32_t)survey->processes.count;
        VEC_PUSH(&survey->processes,
                 (struct process){*pid, atoi(proc_stat_field(&stat, STAT_PARENT)),
                                  (uint32_t)proc_network_of(*pid), program, .joined = place});
        map_put(&survey->by_pid, 0, (uint64_t)*pid, place + 1);
        list_holdings(survey, place);
    }
    VEC_FREE(&pids);
}

static struct process *first_of(const struct survey *survey, uint32_t place)
{
    struct process *processes = survey->processes.items;
    while (processes[place].joined != place)
        place = processes[place].joined = processes[processes[place].joined].joined;
    return &processes[place];
}

static void join(const struct survey *survey, uint32_t one, uint32_t other)
{
    struct process *first = first_of(survey, one);
    struct process *second = first_of(survey, other);
    first->listens |= second->listens;
    second->joined = first->joined;
}

static uint64_t address_of_holding(const struct survey *survey, const struct holding *holding)
{
    const uint32_t network = survey->processes.items[holding->process].network;
    return holding->row.protocol == PROTOCOL_UNIX
               ? address_of_path(holding->row.path)
               : address_of_port(network, holding->row.local_port);
}

static void join_listeners(struct survey *survey)
{
    struct map holders = {0};
    VEC_EACH (holding, &survey->holdings) {
        if (!holding->row.listens)
            continue;
        /* Containers that share a path have different sockets there. */
        const bool is_unix = holding->row.protocol == PROTOCOL_UNIX;
        const uint64_t key = is_unix ? holding->row.inode : address_of_holding(survey, holding);
        const uint32_t other = map_get(&holders, is_unix, key);
        first_of(survey, holding->process)->listens = true;
        if (other)
            join(survey, other - 1, holding->process);
        else
            map_put(&holders, is_unix, key, holding->process + 1);
    }
    map_free(&holders);
}

/* PostgreSQL's backends close the listener, and sshd's children become other programs. A child that
 * listens on something of its own is another service, though its interpreter be the same. */
static void join_workers(struct survey *survey)
{
    for (bool has_joined = true; has_joined;) {
        has_joined = false;
        for (uint32_t place = 0; place < survey->processes.count; place++) {
            const struct process *child = &survey->processes.items[place];
            const uint32_t parent = map_get(&survey->by_pid, 0, (uint64_t)child->parent);
            if (!parent || first_of(survey, place)->listens)
                continue;
            const bool is_worker = first_of(survey, parent - 1)->listens &&
                                   survey->processes.items[parent - 1].program == child->program;
            if (is_worker)
                join(survey, parent - 1, place);
            has_joined |= is_worker;
        }
    }
}

static struct machine_service *service_of(const struct machine_services *services, int32_t pid)
{
    const uint32_t number = map_get(&services->by_member, 0, (uint64_t)pid);
    return number ? &services->all.items[number - 1] : NULL;
}

static void gather_members(const struct survey *survey, struct machine_services *services)
{
    struct map by_first = {0};
    for (uint32_t place = 0; place < survey->processes.count; place++) {
        const struct process *process = &survey->processes.items[place];
        const struct process *first = first_of(survey, place);
        if (!first->listens)
            continue;
        struct machine_service *service =
            MAP_ITEM(&by_first, 0, first->joined, &services->all,
                     (struct machine_service){.network = first->network});
        const uint32_t parent = map_get(&survey->by_pid, 0, (uint64_t)process->parent);
        if (!parent || first_of(survey, parent - 1) != first)
            VEC_PUSH(&service->roots, process->pid);
        VEC_PUSH(&service->members, process->pid);
        map_put(&services->by_member, 0, (uint64_t)process->pid,
                (uint32_t)(service - services->all.items) + 1);
    }
    map_free(&by_first);
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static void gather_addresses(const struct survey *survey, struct machine_services *services)
{
    VEC_EACH (holding, &survey->holdings) {
        const uint64_t address = address_of_holding(survey, holding);
        if (!holding->row.listens || map_get(&services->by_address, 0, address))
            continue;
        struct machine_service *service =
            service_of(services, survey->processes.items[holding->process].pid);
        map_put(&services->by_address, 0, address, (uint32_t)(service - services->all.items) + 1);
        if (holding->row.protocol == PROTOCOL_TCP)
            VEC_PUSH(&service->ports, holding->row.local_port);
        else if (!*service->path.text)
            service->path = label("%s", holding->row.path);
    }
    VEC_EACH (service, &services->all) {
        VEC_SORT(&service->ports, ascending);
        /* Pids are reused, so a parent may seem to be its own descendant's child. */
        if (!service->roots.count)
            VEC_PUSH(&service->roots, *service->members.items);
        struct proc_text name;
        proc_read(&name, "/proc/%d/comm", *service->roots.items);
        service->name = label("%.*s", (int)MAX(name.length, 1) - 1, name.text);
        service->home = candidates_home_of(*service->roots.items);
    }
}

/* A caller is found from the end that serves it, so that a forwarded address does not hide it. */
static void find_tcp_calls(const struct survey *survey, struct machine_services *services)
{
    struct map served = {0};
    VEC_EACH (holding, &survey->holdings) {
        const struct socket_row *row = &holding->row;
        const uint32_t service =
            map_get(&services->by_address, 0, address_of_holding(survey, holding));
        const uint32_t network = survey->processes.items[holding->process].network;
        if (service && row->remote_port)
            map_put(&served, 0, end_key(network, &row->remote, row->remote_port), service);
    }
    VEC_EACH (holding, &survey->holdings) {
        const struct socket_row *row = &holding->row;
        const struct process *process = &survey->processes.items[holding->process];
        const uint32_t other =
            map_get(&served, 0, end_key(process->network, &row->local, row->local_port));
        if (other && row->remote_port && service_of(services, process->pid))
            machine_services_note_call(services, service_of(services, process->pid),
                                       &services->all.items[other - 1]);
    }
    map_free(&served);
}

static void find_unix_calls(const struct survey *survey, struct machine_services *services)
{
    uint32_t *looks = mem_alloc(services->all.count, sizeof *looks);
    VEC_EACH (holding, &survey->holdings) {
        const struct machine_service *caller =
            service_of(services, survey->processes.items[holding->process].pid);
        const bool may_call = holding->row.protocol == PROTOCOL_UNIX && !*holding->row.path;
        if (!caller || !may_call ||
            looks[caller - services->all.items]++ >= UNIX_LOOKS_EACH_SERVICE)
            continue;
        const struct label path = unix_socket_peer(holding->row.inode);
        const struct machine_service *other =
            *path.text ? machine_services_at(services, address_of_path(path.text)) : NULL;
        /* Every unit writes its log to the journal, and many talk to the bus. */
        const bool is_of_system = strstr(path.text, "/systemd/") || strstr(path.text, "/dbus/");
        if (other && !is_of_system)
            machine_services_note_call(services, caller, other);
    }
    free(looks);
}

static void forget_services(struct machine_services *services)
{
    VEC_EACH (service, &services->all) {
        VEC_FREE(&service->roots);
        VEC_FREE(&service->members);
        VEC_FREE(&service->ports);
    }
    VEC_FREE(&services->all);
    map_free(&services->by_address);
    map_free(&services->by_member);
}

void machine_services_find(struct machine_services *services)
{
    struct survey survey = {0};
    forget_services(services);
    list_processes(&survey);
    join_listeners(&survey);
    join_workers(&survey);
    gather_members(&survey, services);
    gather_addresses(&survey, services);
    find_tcp_calls(&survey, services);
    find_unix_calls(&survey, services);
    VEC_EACH (table, &survey.tables)
        socket_table_free(table);
    VEC_FREE(&survey.tables);
    VEC_FREE(&survey.processes);
    VEC_FREE(&survey.holdings);
    map_free(&survey.by_pid);
    map_free(&survey.by_network);
}

const struct machine_service *machine_services_at(const struct machine_services *services,
                                                  uint64_t address)
{
    const uint32_t number = map_get(&services->by_address, 0, address);
    return number ? &services->all.items[number - 1] : NULL;
}

bool machine_services_calls(const struct machine_services *services,
                            const struct machine_service *caller,
                            const struct machine_service *other)
{
    return map_get(&services->calls, (uint32_t)*caller->roots.items, (uint64_t)*other->roots.items);
}

void machine_services_note_call(struct machine_services *services,
                                const struct machine_service *caller,
                                const struct machine_service *other)
{
    if (caller != other)
        map_put(&services->calls, (uint32_t)*caller->roots.items, (uint64_t)*other->roots.items, 1);
}

void machine_services_free(struct machine_services *services)
{
    forget_services(services);
    map_free(&services->calls);
}
