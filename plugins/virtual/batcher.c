#include "plugins/virtual/batcher.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ALIGNMENT = 64,
    SECOND = 1000000000,
    /* A cancellation wakes no thread, so a waiting run checks for one this often. */
    CANCEL_POLL_NANOSECONDS = SECOND / 100,
    /* A batch with under 1 / WORTHWHILE_SHARE of its rows costs more than running them one by
     * one. */
    WORTHWHILE_SHARE = 4
};

typedef enum batch_state {
    IDLE,
    OPEN,    /* Runs may join and leave. */
    RUNNING, /* One of the runs is running the batch. */
    DONE,    /* The outputs are ready. */
    FAILED   /* Each run must run alone, so that only the one at fault fails. */
} batch_state;

/* A pending batch's memory has each port's rows one after another. */
typedef struct pending_batch {
    batch_state state;
    const batched_graph *program;
    int64_t deadline;
    size_t rows_taken;
    size_t members;
    size_t awaited; /* The batch waits for this many members at most. */
    size_t copying; /* This many members are still copying their inputs in. */
    pthread_cond_t has_changed;
    tenon_run_tensor memory;
    size_t bytes;
    size_t port_capacity;
    tenon_run_tensor *ports;
    const tenon_run_tensor **port_pointers;
} pending_batch;

tenon_status batcher_start(batcher *self)
{
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->has_vacancy = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    self->items = calloc(self->count, sizeof *self->items);
    for (size_t index = 0; self->items && index < self->count; index++) {
        self->items[index].has_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    }
    return self->items ? TENON_OK : virtual_out_of_memory(self->host);
}

void batcher_shrink(batcher *self)
{
    for (pending_batch *each = self->items; each && each < self->items + self->count; each++) {
        self->host->children->free_host(self->host, each->bytes, &each->memory);
        free(each->ports);
        each->bytes = 0;
        each->ports = NULL;
        each->port_capacity = 0;
    }
}

void batcher_destroy(batcher *self)
{
    batcher_shrink(self);
    free(self->items);
}

static size_t port_count(const tenon_graph *graph)
{
    return graph->input_count + graph->output_count;
}

static size_t row_bytes(const tenon_graph *graph, size_t port)
{
    return port < graph->input_count ? graph->inputs[port]->bytes
                                     : graph->outputs[port - graph->input_count]->bytes;
}

static uint64_t port_bytes(const batcher *self, const tenon_graph *graph, size_t port)
{
    return (row_bytes(graph, port) * self->rows + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

uint64_t batcher_bytes(const batcher *self, const tenon_graph *graph)
{
    uint64_t bytes = 0;
    for (size_t port = 0; port < port_count(graph); port++) {
        bytes = virtual_saturating_add(bytes, port_bytes(self, graph, port));
    }
    return bytes;
}

static tenon_status make_room(const batcher *self, pending_batch *idle, const tenon_graph *graph)
{
    const tenon_host *host = self->host;
    size_t count = port_count(graph);
    if (count > idle->port_capacity) {
        tenon_run_tensor *ports = calloc(count, sizeof *ports + sizeof *idle->port_pointers);
        if (!ports) {
            return virtual_out_of_memory(host);
        }
        free(idle->ports);
        idle->ports = ports;
        idle->port_pointers = (const tenon_run_tensor **)(ports + count);
        idle->port_capacity = count;
    }
    size_t bytes = batcher_bytes(self, graph);
    if (bytes <= idle->bytes) {
        return TENON_OK;
    }
    host->children->free_host(host, idle->bytes, &idle->memory);
    tenon_status status = host->children->allocate_host(host, bytes, &idle->memory);
    idle->bytes = status == TENON_OK ? bytes : 0;
    return status;
}

tenon_status batcher_prepare(batcher *self, const batched_graph *program)
{
    tenon_status status = TENON_OK;
    pthread_mutex_lock(&self->lock);
    for (size_t index = 0; status == TENON_OK && program->batch && index < self->count; index++) {
        if (self->items[index].state == IDLE) {
            status = make_room(self, &self->items[index], program->graph);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void wait_until(batcher *self, pthread_cond_t *condition, int64_t deadline)
{
    const struct timespec time = {deadline / SECOND, deadline % SECOND};
    pthread_cond_clockwait(condition, &self->lock, CLOCK_MONOTONIC, &time);
}

static tenon_status open_batch(batcher *self, pending_batch *idle, const batched_graph *program)
{
    tenon_status status = make_room(self, idle, program->graph);
    if (status != TENON_OK) {
        return status;
    }
    char *next = idle->memory.data;
    for (size_t port = 0; port < port_count(program->graph); port++) {
        idle->ports[port] = (tenon_run_tensor){sizeof(tenon_run_tensor), next, idle->memory.handle};
        idle->port_pointers[port] = &idle->ports[port];
        next += port_bytes(self, program->graph, port);
    }
    idle->state = OPEN;
    idle->program = program;
    idle->deadline = now() + self->timeout;
    idle->rows_taken = 0;
    idle->awaited = 0;
    return TENON_OK;
}

/* Returns a batch that is open for the program, or else one that is idle, or else NULL. */
static pending_batch *find_open_batch(const batcher *self, const batched_graph *program)
{
    pending_batch *idle = NULL;
    for (pending_batch *each = self->items; each < self->items + self->count; each++) {
        if (each->state == OPEN && each->program == program && each->rows_taken < self->rows) {
            return each;
        }
        idle = !idle && each->state == IDLE ? each : idle;
    }
    return idle;
}

static tenon_status cancelled(const batcher *self)
{
    return self->host->fail(TENON_CANCELLED, "the inference was cancelled");
}

/* From here on, the functions hold the lock except while they copy rows or run a graph. */
static tenon_status join(batcher *self, const batched_graph *program, const tenon_run *run,
                         pending_batch **joined)
{
    while (!(*joined = find_open_batch(self, program))) {
        if (self->host->is_cancelled(run)) {
            return cancelled(self);
        }
        wait_until(self, &self->has_vacancy, now() + CANCEL_POLL_NANOSECONDS);
    }
    return (*joined)->state == IDLE ? open_batch(self, *joined, program) : TENON_OK;
}

static void leave(batcher *self, pending_batch *joined)
{
    if (--joined->members == 0) {
        joined->state = IDLE;
        pthread_cond_broadcast(&self->has_vacancy);
    } else if (joined->state == OPEN) {
        pthread_cond_signal(&joined->has_changed);
    }
}

static void copy_rows(batcher *self, const pending_batch *joined, size_t row, const tenon_run *run,
                      bool copies_inputs)
{
    const tenon_graph *graph = joined->program->graph;
    pthread_mutex_unlock(&self->lock);
    for (size_t port = 0; port < port_count(graph); port++) {
        size_t bytes = row_bytes(graph, port);
        char *place = (char *)joined->ports[port].data + row * bytes;
        if (copies_inputs && port < graph->input_count) {
            memcpy(place, run->inputs[port]->data, bytes);
        } else if (!copies_inputs && port >= graph->input_count) {
            memcpy(run->outputs[port - graph->input_count]->data, place, bytes);
        }
    }
    pthread_mutex_lock(&self->lock);
}

/* A batch is also complete when every request of the network has joined, since none can follow. */
static bool is_complete(const batcher *self, const pending_batch *joined, int64_t time)
{
    return joined->copying == 0 &&
           (joined->rows_taken == self->rows || time >= joined->deadline ||
            joined->members >= joined->awaited ||
            joined->members >= self->host->children->count_requests(self->host));
}

/* A complete batch stays open until the child has a stream for it, so that runs can still join it,
 * or leave it at a cancel. The oldest batch goes first. */
static bool has_turn(const batcher *self, const pending_batch *joined, int64_t time)
{
    size_t ahead = 0;
    for (const pending_batch *each = self->items; each < self->items + self->count; each++) {
        bool is_older = each->state == OPEN && each->deadline < joined->deadline;
        ahead += each->state == RUNNING || (is_older && is_complete(self, each, time));
    }
    return ahead < self->child_streams;
}

static void wake_open_batches(batcher *self)
{
    for (pending_batch *each = self->items; each < self->items + self->count; each++) {
        if (each->state == OPEN) {
            pthread_cond_signal(&each->has_changed);
        }
    }
}

/* A row that no run took holds what an earlier batch left. That can be bad input only after a
 * failure, so a failure clears the memory. */
static void run_batch(batcher *self, pending_batch *joined, const tenon_run *run)
{
    const batched_graph *program = joined->program;
    bool is_worthwhile = joined->members > 1 && joined->members * WORTHWHILE_SHARE >= self->rows;
    bool has_run = false;
    joined->state = RUNNING;
    if (is_worthwhile) {
        pthread_mutex_unlock(&self->lock);
        has_run = self->host->children->run_part(program->batch, run, true, joined->port_pointers,
                                                 joined->port_pointers +
                                                     program->graph->input_count) == TENON_OK;
        if (!has_run) {
            memset(joined->memory.data, 0, joined->bytes);
        }
        pthread_mutex_lock(&self->lock);
    }
    joined->state = has_run ? DONE : FAILED;
    pthread_cond_broadcast(&joined->has_changed);
    wake_open_batches(self);
}

static tenon_status await_batch(batcher *self, pending_batch *joined, const tenon_run *run)
{
    while (joined->state == OPEN) {
        if (self->host->is_cancelled(run)) {
            return cancelled(self);
        }
        int64_t time = now();
        if (is_complete(self, joined, time) && has_turn(self, joined, time)) {
            run_batch(self, joined, run);
        } else {
            int64_t soon = time + CANCEL_POLL_NANOSECONDS;
            bool is_due_soon = joined->deadline > time && joined->deadline < soon;
            wait_until(self, &joined->has_changed, is_due_soon ? joined->deadline : soon);
        }
    }
    while (joined->state == RUNNING) {
        pthread_cond_wait(&joined->has_changed, &self->lock);
    }
    return TENON_OK;
}

/* Only an inference's first run waits for a full batch. A later one waits for as many runs as the
 * smallest of its batches had, or else a loop would wait out the timeout on every trip. */
static tenon_status run_in_batch(batcher *self, pending_batch *joined, const tenon_run *run,
                                 bool *has_outputs)
{
    size_t *last_rows = self->host->children->inference_note(run);
    size_t awaited = *last_rows > 0 ? *last_rows : self->rows;
    joined->awaited = awaited > joined->awaited ? awaited : joined->awaited;
    size_t row = joined->rows_taken++;
    joined->members++;
    joined->copying++;
    copy_rows(self, joined, row, run, true);
    joined->copying--;
    tenon_status status = await_batch(self, joined, run);
    *last_rows = joined->rows_taken < awaited ? joined->rows_taken : awaited;
    *has_outputs = status == TENON_OK && joined->state == DONE;
    if (*has_outputs) {
        copy_rows(self, joined, row, run, false);
    }
    leave(self, joined);
    return status;
}

tenon_status batcher_run(batcher *self, const batched_graph *program, const tenon_run *run)
{
    const tenon_children *children = self->host->children;
    tenon_status status = TENON_OK;
    bool has_outputs = false;
    if (program->batch && children->count_requests(self->host) > 1) {
        pending_batch *joined;
        pthread_mutex_lock(&self->lock);
        status = join(self, program, run, &joined);
        if (status == TENON_OK && joined) {
            status = run_in_batch(self, joined, run, &has_outputs);
        }
        pthread_mutex_unlock(&self->lock);
    }
    if (status != TENON_OK || has_outputs) {
        return status;
    }
    return children->run_part(program->single, run, false, run->inputs, run->outputs);
}
