#include "core/devices/ledger.h"

#include "core/base/bounds.h"

void ledger_open(memory_ledger *ledger, uint64_t device_limit, uint64_t own_limit,
                 ledger_account *opened)
{
    pthread_mutex_lock(&ledger->lock);
    *opened = (ledger_account){ledger, ledger->accounts, device_limit, own_limit};
    ledger->accounts = opened;
    pthread_mutex_unlock(&ledger->lock);
}

/* What the plugin never gave back stays in the device's count, where a leak test sees it. */
void ledger_close(ledger_account *account)
{
    pthread_mutex_lock(&account->ledger->lock);
    ledger_account **link = &account->ledger->accounts;
    while (*link != account) {
        link = &(*link)->next;
    }
    *link = account->next;
    pthread_mutex_unlock(&account->ledger->lock);
}

static uint64_t state_bytes_of(const ledger_account *account)
{
    return larger_of(account->held.state_bytes, account->least_state_bytes);
}

static memory_room room_for(const ledger_account *account)
{
    memory_room room = {smaller_of(account->ledger->capacity, account->device_limit),
                        .others_bytes = account->ledger->held.tensor_bytes};
    for (const ledger_account *other = account->ledger->accounts; other != NULL;
         other = other->next) {
        if (other != account && (other->reserved > 0 || other->held.state_bytes > 0)) {
            room.limit = smaller_of(room.limit, other->device_limit);
            room.others_bytes += other->reserved + state_bytes_of(other);
        }
    }
    room.is_chosen = room.limit < account->ledger->capacity;
    return room;
}

memory_room ledger_room(const ledger_account *account)
{
    pthread_mutex_lock(&account->ledger->lock);
    memory_room room = room_for(account);
    pthread_mutex_unlock(&account->ledger->lock);
    return room;
}

static uint64_t limit_of(const ledger_account *account)
{
    memory_room room = room_for(account);
    return smaller_of(account->own_limit, saturated_difference(room.limit, room.others_bytes));
}

uint64_t ledger_limit(const ledger_account *account)
{
    pthread_mutex_lock(&account->ledger->lock);
    uint64_t limit = limit_of(account);
    pthread_mutex_unlock(&account->ledger->lock);
    return limit;
}

uint64_t ledger_state_bytes(const ledger_account *account)
{
    pthread_mutex_lock(&account->ledger->lock);
    uint64_t bytes = state_bytes_of(account);
    pthread_mutex_unlock(&account->ledger->lock);
    return bytes;
}

bool ledger_reserve(ledger_account *account, uint64_t bytes)
{
    pthread_mutex_lock(&account->ledger->lock);
    bool is_granted = bytes <= account->reserved ||
                      saturated_sum(bytes, state_bytes_of(account)) <= limit_of(account);
    if (is_granted) {
        account->reserved = bytes;
    }
    pthread_mutex_unlock(&account->ledger->lock);
    return is_granted;
}

/* The change's figures wrap around when they are negative. */
static void add(memory_count *held, memory_count change)
{
    held->weights_bytes += change.weights_bytes;
    held->working_bytes += change.working_bytes;
    held->program_bytes += change.program_bytes;
    held->state_bytes += change.state_bytes;
    held->tensor_bytes += change.tensor_bytes;
    held->peak_bytes = larger_of(held->peak_bytes, memory_total(*held));
}

static void record(ledger_account *account, memory_count change)
{
    for (; account != NULL; account = account->parent) {
        pthread_mutex_lock(&account->ledger->lock);
        add(&account->held, change);
        add(&account->ledger->held, change);
        pthread_mutex_unlock(&account->ledger->lock);
    }
}

void ledger_count(ledger_account *account, tenon_memory_kind kind, int64_t bytes)
{
    record(account, kind == TENON_MEMORY_WEIGHTS
                        ? (memory_count){.weights_bytes = (uint64_t)bytes}
                        : (memory_count){.working_bytes = (uint64_t)bytes});
}

void ledger_count_program(ledger_account *account, int64_t bytes)
{
    record(account, (memory_count){.program_bytes = (uint64_t)bytes});
}

static bool take_own_state(ledger_account *account, uint64_t bytes)
{
    pthread_mutex_lock(&account->ledger->lock);
    uint64_t state_bytes = saturated_sum(account->held.state_bytes, bytes);
    bool is_granted = saturated_sum(account->reserved, state_bytes) <= limit_of(account);
    if (is_granted) {
        add(&account->held, (memory_count){.state_bytes = bytes});
        add(&account->ledger->held, (memory_count){.state_bytes = bytes});
    }
    pthread_mutex_unlock(&account->ledger->lock);
    return is_granted;
}

const ledger_account *ledger_take_state(ledger_account *account, uint64_t bytes)
{
    const ledger_account *full =
        account->parent != NULL ? ledger_take_state(account->parent, bytes) : NULL;
    if (full != NULL || take_own_state(account, bytes)) {
        return full;
    }
    ledger_return_state(account->parent, bytes);
    return account;
}

void ledger_keep_for_state(ledger_account *account, uint64_t bytes)
{
    pthread_mutex_lock(&account->ledger->lock);
    account->least_state_bytes = bytes;
    pthread_mutex_unlock(&account->ledger->lock);
}

void ledger_return_state(ledger_account *account, uint64_t bytes)
{
    record(account, (memory_count){.state_bytes = -bytes});
}

bool ledger_take_tensor(memory_ledger *ledger, uint64_t device_limit, uint64_t bytes,
                        uint64_t *room)
{
    pthread_mutex_lock(&ledger->lock);
    *room =
        limit_of(&(ledger_account){ledger, .device_limit = device_limit, .own_limit = UINT64_MAX});
    if (bytes <= *room) {
        add(&ledger->held, (memory_count){.tensor_bytes = bytes});
    }
    pthread_mutex_unlock(&ledger->lock);
    return bytes <= *room;
}

void ledger_return_tensor(memory_ledger *ledger, uint64_t bytes)
{
    pthread_mutex_lock(&ledger->lock);
    add(&ledger->held, (memory_count){.tensor_bytes = -bytes});
    pthread_mutex_unlock(&ledger->lock);
}

memory_count ledger_held(memory_ledger *ledger, const ledger_account *account)
{
    pthread_mutex_lock(&ledger->lock);
    memory_count held = account != NULL ? account->held : ledger->held;
    pthread_mutex_unlock(&ledger->lock);
    return held;
}
