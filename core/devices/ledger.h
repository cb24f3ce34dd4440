/* The ledger of a device's memory: what each network has reserved and what it holds. Any thread may
 * call these functions. */
#ifndef TENON_CORE_LEDGER_H
#define TENON_CORE_LEDGER_H

#include <pthread.h>
#include <tenon/plugin.h>

/* Plugins report weights and working memory. The core itself counts compiled programs and state,
 * and the application's device tensors, which belong to a device and to no network. */
typedef struct memory_count {
    uint64_t weights_bytes;
    uint64_t working_bytes;
    uint64_t program_bytes;
    uint64_t state_bytes;
    uint64_t tensor_bytes;
    uint64_t peak_bytes;
} memory_count;

static inline uint64_t memory_total(memory_count held)
{
    return held.weights_bytes + held.working_bytes + held.program_bytes + held.state_bytes +
           held.tensor_bytes;
}

/* One network's share of a device. */
typedef struct ledger_account {
    struct memory_ledger *ledger;
    struct ledger_account *next;
    uint64_t device_limit;      /* the network's device_memory_limit option */
    uint64_t own_limit;         /* its memory_limit option */
    uint64_t reserved;          /* the bytes that the network may take, beside its state */
    uint64_t least_state_bytes; /* the room that is kept for state, even without a request */
    memory_count held;
    struct ledger_account *parent; /* a virtual device's, which counts the same memory */
} ledger_account;

typedef struct memory_ledger {
    pthread_mutex_t lock;
    uint64_t capacity;
    ledger_account *accounts;
    memory_count held;
} memory_ledger;

/* An account's limit binds the others only while it has a reservation, so a plan binds nobody. */
void ledger_open(memory_ledger *ledger, uint64_t device_limit, uint64_t own_limit,
                 ledger_account *opened);
void ledger_close(ledger_account *account);

typedef struct memory_room {
    uint64_t limit;
    bool is_chosen;        /* whether the limit is an option, rather than the device's size */
    uint64_t others_bytes; /* reserved by the other networks, or held by device tensors */
} memory_room;

memory_room ledger_room(const ledger_account *account);

/* Returns the tightest limit on the account's reservation and its state together. */
uint64_t ledger_limit(const ledger_account *account);

/* Returns the bytes that the account's state holds, or that are kept for it if those are more. */
uint64_t ledger_state_bytes(const ledger_account *account);

/* Keeps room for this much state, even while the account holds less. */
void ledger_keep_for_state(ledger_account *account, uint64_t bytes);

/* The first counts more state in the account and its parents, and returns NULL. If one of them has
 * no room, it counts nothing and returns that one. The second gives the state back. */
const ledger_account *ledger_take_state(ledger_account *account, uint64_t bytes);
void ledger_return_state(ledger_account *account, uint64_t bytes);

/* The first counts a device tensor, or returns false if `device_limit`, the networks and their
 * limits leave less `room` than that. The second gives it back. */
bool ledger_take_tensor(memory_ledger *ledger, uint64_t device_limit, uint64_t bytes,
                        uint64_t *room);
void ledger_return_tensor(memory_ledger *ledger, uint64_t bytes);

/* Changes the reservation to `bytes`. It returns false, and changes nothing, if there is no room
 * for a rise. */
bool ledger_reserve(ledger_account *account, uint64_t bytes);

/* The bytes are positive when they are taken, and negative when they are given back. */
void ledger_count(ledger_account *account, tenon_memory_kind kind, int64_t bytes);
void ledger_count_program(ledger_account *account, int64_t bytes);

/* Returns what the account holds or, if `account` is NULL, what the whole device holds. */
memory_count ledger_held(memory_ledger *ledger, const ledger_account *account);

#endif
