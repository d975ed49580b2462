#include "watch/machine/overview.h"

#include <string.h>
#include <unistd.h>

#include "watch/machine/tables.h"

/* To read every descriptor, or every connection, is slow on a large machine. */
#define FINDING_TERMS ((struct allowance_terms){.share = 200, .burst = 5 * MILLISECOND})
#define ASKING_TERMS ((struct allowance_terms){.share = 100, .burst = 5 * MILLISECOND})

void overview_open(struct overview *overview, const struct record_request *request)
{
    *overview =
        (struct overview){*request, .machine.waits.keeps_arguments = request->keeps_arguments};
}

void overview_count(struct overview *overview, bool counts)
{
    census_stop(&overview->machine.census);
    if (counts && geteuid() == 0)
        census_start(&overview->machine.census, &overview->request);
}

static void find_unanswered(struct overview *overview)
{
    struct machine_view *machine = &overview->machine;
    const nanos now = nanos_now();
    const nanos used = nanos_own_cpu_time();
    if (allowance_is_spent(overview->asking, now))
        return;
    unanswered_find(&machine->unanswered, &machine->services, overview->request.stall);
    allowance_charge(&overview->asking, ASKING_TERMS, now, nanos_own_cpu_time() - used);
}

void overview_read(struct overview *overview)
{
    struct machine_view *machine = &overview->machine;
    const nanos now = nanos_now();
    process_waits_read(&machine->waits);
    const nanos used = nanos_own_cpu_time();
    if (!allowance_is_spent(overview->finding, now)) {
        machine_services_find(&machine->services);
        allowance_charge(&overview->finding, FINDING_TERMS, now, nanos_own_cpu_time() - used);
    }
    find_unanswered(overview);
    census_update(&machine->census, now - OVERVIEW_SPAN);
    service_rows_make(machine, overview->request.stall, nanos_now(), &overview->all_services);
}

static bool has_text(const struct process_wait *wait, const char *text)
{
    return strcasestr(wait->command.text, text) || strcmp(label("%d", wait->pid).text, text) == 0;
}

static bool service_has_text(const struct service_row *row, const char *text)
{
    const struct machine_service *service = row->service;
    VEC_EACH (port, &service->ports)
        if (strstr(label(":%d", *port).text, text))
            return true;
    return has_text(&row->waits, text) || strcasestr(service->home.text, text) ||
           strcasestr(service->name.text, text) || strcasestr(service->path.text, text);
}

void overview_search(struct overview *overview, const char *text)
{
    overview->services.count = overview->processes.count = 0;
    VEC_EACH (row, &overview->all_services)
        if (service_has_text(row, text))
            VEC_PUSH(&overview->services, *row);
    VEC_EACH (wait, &overview->machine.waits.ranked)
        if (has_text(wait, text))
            VEC_PUSH(&overview->processes, *wait);
}

struct table overview_services(const struct overview *overview)
{
    return service_table(overview->services.items, overview->services.count);
}

struct table overview_processes(const struct overview *overview)
{
    return process_table(overview->processes.items, overview->processes.count);
}

struct label overview_notice(const struct overview *overview)
{
    const struct census *census = &overview->machine.census;
    if (geteuid() != 0)
        return label("To count requests, see all services and watch one, run: sudo whywait top");
    return *census->failure.text ? label("Requests are not counted: %.250s", census->failure.text)
                                 : (struct label){0};
}

static bool has_pid(const struct selectors *selectors, int32_t pid)
{
    for (size_t i = 0; i < selectors->count; i++)
        if (selectors->items[i].number == pid)
            return true;
    return false;
}

/* Returns whether it was not there yet. The list of services may be a few seconds old. */
static bool add_service(struct selectors *selectors, const struct machine_service *service)
{
    const size_t before = selectors->count;
    VEC_EACH (root, &service->roots)
        if (!has_pid(selectors, *root) && selectors->count < COUNT_OF(selectors->items) &&
            (!before || proc_is_alive(*root)))
            selectors->items[selectors->count++] = (struct selector){SELECT_PID, .number = *root};
    return selectors->count > before;
}

struct selectors overview_select(const struct overview *overview,
                                 const struct machine_service *service)
{
    const struct machine_services *services = &overview->machine.services;
    struct selectors selectors = {0};
    for (bool has_grown = add_service(&selectors, service); has_grown;) {
        has_grown = false;
        VEC_EACH (caller, &services->all)
            VEC_EACH (other, &services->all)
                if (machine_services_calls(services, caller, other) &&
                    has_pid(&selectors, *caller->roots.items))
                    has_grown |= add_service(&selectors, other);
    }
    return selectors;
}

/* A peer is named as "127.0.0.1:5432", "[::1]:5432" or a path. Another host may be anywhere. */
static const struct machine_service *service_named(const struct machine_services *services,
                                                   uint32_t network, const char *name)
{
    const bool is_loopback = strncmp(name, "127.", strlen("127.")) == 0 ||
                             strncmp(name, "[::1]:", strlen("[::1]:")) == 0;
    const char *colon = strrchr(name, ':');
    return machine_services_at(services, is_loopback && colon
                                             ? address_of_port(network, (uint16_t)atoi(colon + 1))
                                             : address_of_path(name));
}

/* A connection that lasts for one call is seldom there when /proc is read. */
bool overview_learn_calls(struct overview *overview, const struct machine_service *service,
                          const struct analysis *analysis)
{
    struct machine_services *services = &overview->machine.services;
    const size_t before = overview_select(overview, service).count;
    VEC_EACH (peer, &analysis->diagnosis.peers) {
        const name_id name = trace_endpoint(analysis->trace, peer->peer)->name;
        const struct machine_service *other =
            service_named(services, service->network, names_text(&analysis->trace->names, name));
        if (other)
            machine_services_note_call(services, service, other);
    }
    return overview_select(overview, service).count > before;
}

static bool is_analysed(const struct analysis *analysis, const struct machine_service *service)
{
    VEC_EACH (thread, &analysis->program.threads)
        VEC_EACH (root, &service->roots)
            if (trace_thread(analysis->trace, *thread)->tid == *root)
                return true;
    return false;
}

struct label overview_older_requests(struct overview *overview, const struct analysis *analysis,
                                     nanos began)
{
    struct machine_view *machine = &overview->machine;
    if (!machine->services.all.count && !machine->waits.read_at)
        overview_read(overview);
    find_unanswered(overview);
    struct label text = {0};
    nanos earliest = began;
    VEC_EACH (service, &machine->services.all) {
        uint64_t count = 0;
        nanos since = began;
        VEC_EACH (request, &machine->unanswered.all) {
            const bool is_older = request->since < began && began - request->since < UNANSWERED_MAX;
            if (!is_older || unanswered_is_standing(request) ||
                machine_services_at(&machine->services, request->address) != service)
                continue;
            count++;
            since = MIN(since, request->since);
        }
        if (!count || !is_analysed(analysis, service))
            continue;
        earliest = MIN(earliest, since);
        text = label("%.150s%s%llu to %s", text.text, *text.text ? ", " : "",
                     (unsigned long long)count, service->name.text);
    }
    return *text.text
               ? label("Requests from before this watch still have no answer, after up to %s: "
                       "%.180s. Space shows where the threads wait.",
                       nanos_span(nanos_now() - earliest).text, text.text)
               : text;
}

void overview_close(struct overview *overview)
{
    census_stop(&overview->machine.census);
    machine_services_free(&overview->machine.services);
    unanswered_free(&overview->machine.unanswered);
    process_waits_free(&overview->machine.waits);
    VEC_FREE(&overview->all_services);
    VEC_FREE(&overview->services);
    VEC_FREE(&overview->processes);
}
