/* A generator continues a sequence of token ids with a decoder, one token at a time. It holds one
 * conversation, whose cache is the state of a request of its own. See docs/state.md.
 *
 * One thread at a time may use a generator, but any thread may cancel, retain or release it. Any
 * number of generators may share an executable network. */
#ifndef TENON_GENERATOR_H
#define TENON_GENERATOR_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* Products are efficient by this many rows, and a chunk's working memory is still small. */
#define TENON_DEFAULT_PROMPT_CHUNK 256

typedef struct tenon_generator tenon_generator;

/* Readies a decoder for a generator, before it is loaded. Each output present.X is tied to the
 * input past_key_values.X, and the output `logits` keeps only its last position, so that the others
 * are never computed. The inputs that remain must be input_ids and any of attention_mask,
 * position_ids and beam_idx. A second call changes nothing. */
TENON_API tenon_status tenon_network_make_decoder(tenon_network *network);

/* Creates a generator with an empty conversation. It keeps the executable network alive. */
TENON_API tenon_status tenon_generator_create(tenon_executable_network *executable,
                                              tenon_generator **generator);

/* Receives a new token, on the thread that generates. It returns false to end the generation. */
typedef bool (*tenon_token_callback)(int64_t id, void *user_data);

/* How to generate. Zero the members that you do not set. */
typedef struct tenon_generation {
    size_t size; /* sizeof(tenon_generation) */
    /* The most tokens to generate, or 0 for no limit but the state's capacity. */
    size_t max_tokens;
    /* Generation ends after any of these ids, which is reported like the others. */
    size_t stop_count;
    const int64_t *stop_ids;

    /* At 0, each token is the likeliest one, and the next three members have no effect. Otherwise
     * it is drawn from the softmax of the logits divided by the temperature. */
    double temperature;
    /* Unless this is 0, only so many of the likeliest tokens may be drawn. */
    size_t top_k;
    /* Unless this is 0, only the fewest of those that together have this probability may be. */
    double top_p;
    /* A token's random number depends only on the seed and on its place in the conversation. */
    uint64_t seed;

    /* The most tokens of a prompt that one inference takes, or 0 for 256. */
    size_t prompt_chunk;
    tenon_token_callback callback; /* It may be NULL. */
    void *user_data;
} tenon_generation;

/* Appends a prompt to the conversation, and then new tokens. The prompt may be empty if the
 * conversation ends with a generated token.
 *
 * After a failure or a cancel, the conversation has every token that was reported and the chunks of
 * the prompt that have run, and it may be continued. A prompt that exceeds the state's capacity is
 * refused as a whole, with TENON_OUT_OF_MEMORY. */
TENON_API tenon_status tenon_generator_generate(tenon_generator *generator, size_t prompt_count,
                                                const int64_t *prompt,
                                                const tenon_generation *settings);

/* These give the ids of the whole conversation. They are borrowed until it changes. */
TENON_API size_t tenon_generator_id_count(const tenon_generator *generator);
TENON_API const int64_t *tenon_generator_ids(const tenon_generator *generator);

/* Empties the conversation. Like tenon_generator_generate, it fails with TENON_BUSY during a
 * generation. */
TENON_API tenon_status tenon_generator_reset(tenon_generator *generator);

/* Asks the current generation, if there is one, to end early with TENON_CANCELLED. This call does
 * not wait. */
TENON_API tenon_status tenon_generator_cancel(tenon_generator *generator);

TENON_API tenon_generator *tenon_generator_retain(tenon_generator *generator);
TENON_API void tenon_generator_release(tenon_generator *generator);

TENON_END_DECLARATIONS

#endif
