/* Stands in for libcuda on a machine without a card. It is compiled against NVIDIA's own cuda.h.
 *
 * The card's memory is the host's, and imported memory is lavapipe's. A stream runs as late as it may:
 * only when someone asks how far it is, and never while a test holds it.
 *
 * It has two cards, or those that CUDA_CARDS describes: "address,uuid,name;" for each, as in vulkan.c.
 */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST = 4096, CARDS = 2 };
enum Kind { FREE, ALLOCATED, MAPPED, PINNED };

typedef struct { enum Kind kind; char *start; size_t bytes; } Block;
typedef struct { char *to; const char *from; size_t bytes; int is_spoiled; } Copy;
struct CUstream_st { Copy copies[MOST]; long queued, done; int is_held; };
struct CUevent_st { CUstream stream; long after; };
struct CUctx_st { struct CUstream_st legacy; int is_retained; };
typedef struct { char address[32], name[64]; unsigned uuid; } Card;
struct CUextMemory_st { char *file; size_t file_bytes, bytes; int descriptor; };

/* Tests read and set these. */
long allocations_made, imports_made, pins_made, pinned_copies, pageable_copies;
long live_allocations, live_imports, live_pins, live_events, waiting_threads, misuses;
long spoils_imports, spoils_pinned, spoils_pageable, most_allocations = MOST;
long calls_before_failing, is_without_cards, is_started, captured_stream;
char failing[64], first_uuid[16];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static Block blocks[MOST];
static struct CUctx_st contexts[CARDS];
static __thread CUcontext stack[8];
static __thread int depth;
static __thread CUstreamCaptureMode capture_mode;

static void unlock(int *unused) { pthread_mutex_unlock(&mutex); }

static CUresult misuse(const char *function, const char *what) {
    fprintf(stderr, "%s: %s\n", function, what);
    misuses++;
    return CUDA_ERROR_INVALID_VALUE;
}

#define REQUIRE(condition) if (!(condition)) return misuse(__func__, #condition)
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)
#define BEGIN LOCK; if (!strcmp(failing, __func__) && calls_before_failing-- <= 0) return CUDA_ERROR_UNKNOWN
#define IN_CONTEXT BEGIN; REQUIRE(depth > 0); REQUIRE(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)

static Block *block_at(const void *start, size_t bytes) {
    for (Block *block = blocks; block < blocks + MOST; block++)
        if (block->kind && block->start <= (char *)start && (char *)start + bytes <= block->start + block->bytes)
            return block;
    return NULL;
}

static CUdeviceptr add_block(enum Kind kind, void *start, size_t bytes) {
    Block *block = blocks;
    while (block->kind) block++;
    *block = (Block){kind, start, bytes};
    return (CUdeviceptr)start;
}

static CUstream resolve(CUstream stream) { return stream == CU_STREAM_LEGACY ? &stack[depth - 1]->legacy : stream; }

static void run(CUstream stream, long until) {
    while (stream->is_held && stream->done < until) {
        waiting_threads++;
        pthread_cond_wait(&released, &mutex);
        waiting_threads--;
    }
    for (; stream->done < until; stream->done++) {
        Copy copy = stream->copies[stream->done % MOST];
        if (!block_at(copy.from, copy.bytes) && !block_at(copy.to, copy.bytes)) {
            misuse(__func__, "memory was freed before the copy that uses it");
            continue;
        }
        memcpy(copy.to, copy.from, copy.bytes);
        copy.to[copy.bytes - 1] ^= copy.is_spoiled;
    }
}

static CUresult queue(CUstream stream, Copy copy) {
    stream->copies[stream->queued++ % MOST] = copy;
    return CUDA_SUCCESS;
}

/* What a trainer does, for the tests. Stream 1 is the first card's default. */
static CUstream trainers(CUstream stream) { return stream == CU_STREAM_LEGACY ? &contexts[0].legacy : stream; }
CUstream trainer_stream(void) { return calloc(1, sizeof(struct CUstream_st)); }
void trainer_read(CUstream stream, char *to, const char *from, size_t bytes) { LOCK; queue(trainers(stream), (Copy){to, from, bytes}); }
void trainer_finish(CUstream stream) { LOCK; run(trainers(stream), trainers(stream)->queued); }
void trainer_hold(CUstream stream, int is_held) { LOCK; trainers(stream)->is_held = is_held; pthread_cond_broadcast(&released); }
int trainer_sees_pinned(const char *at) { LOCK; Block *block = block_at(at, 1); return block && block->kind == PINNED; }
int trainer_is_undisturbed(void) { return depth == 0 && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL; }

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : error == CUDA_ERROR_NO_DEVICE ? "no device" : "as asked";
    return CUDA_SUCCESS;
}

static int describe(CUdevice index, Card *card) {
    const char *text = getenv("CUDA_CARDS");
    for (; text && index > 0; index--) text = strchr(text, ';') ? strchr(text, ';') + 1 : NULL;
    return text && sscanf(text, "%31[^,],%x,%63[^;]", card->address, &card->uuid, card->name) == 3;
}

static int count_cards(void) {
    int count = 0;
    for (Card card; describe(count, &card);) count++;
    return is_without_cards ? 0 : getenv("CUDA_CARDS") ? count : CARDS;
}

CUresult cuInit(unsigned flags) { BEGIN; is_started = count_cards() > 0; return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuDeviceGetCount(int *count) { BEGIN; *count = count_cards(); return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED; }
CUresult cuDeviceGet(CUdevice *card, int index) { BEGIN; REQUIRE(is_started && index < count_cards()); *card = index; return CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int bytes, CUdevice card) {
    Card described;
    describe(card, &described) ? snprintf(name, bytes, "%s", described.name) : snprintf(name, bytes, "Stand-in %d", card);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int bytes, CUdevice card) {
    Card described;
    describe(card, &described) ? snprintf(id, bytes, "%s", described.address) : snprintf(id, bytes, "0000:F%d:00.0", card);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice card) {
    Card described;
    memcpy(uuid->bytes, first_uuid, 16);
    uuid->bytes[0] ^= card;
    if (describe(card, &described)) memset(uuid->bytes, described.uuid, 16);
    return CUDA_SUCCESS;
}

/* The name that drivers have had since before cuda.h gave it a suffix. */
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice card) __attribute__((alias("cuDeviceGetUuid_v2")));

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice card) { BEGIN; *context = &contexts[card]; contexts[card].is_retained = 1; return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxGetState(CUdevice card, unsigned *flags, int *is_active) { BEGIN; *flags = 0; *is_active = contexts[card].is_retained; return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { stack[depth++] = context; return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) { REQUIRE(depth > 0); *context = stack[--depth]; return CUDA_SUCCESS; }

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode, *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN_CONTEXT; REQUIRE(flags == CU_STREAM_NON_BLOCKING);
    *stream = trainer_stream();
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) { IN_CONTEXT; run(resolve(stream), resolve(stream)->queued); return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { IN_CONTEXT; *event = calloc(1, sizeof **event); live_events++; return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; free(event); live_events--; return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent event) { IN_CONTEXT; run(event->stream, event->after); return CUDA_SUCCESS; }

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    IN_CONTEXT;
    *status = (long)stream == captured_stream ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    IN_CONTEXT; REQUIRE(stream != NULL && stream != CU_STREAM_PER_THREAD && (long)stream != captured_stream);
    *event = (struct CUevent_st){resolve(stream), resolve(stream)->queued};
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    IN_CONTEXT;
    if (event->stream->is_held && event->stream->done < event->after) return CUDA_ERROR_NOT_READY;
    run(event->stream, event->after);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    IN_CONTEXT; REQUIRE(bytes > 0);
    if (live_allocations >= most_allocations) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = add_block(ALLOCATED, memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0xEE, bytes), bytes);
    allocations_made++, live_allocations++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    Block *block = block_at((void *)address, 1);
    REQUIRE(block && block->start == (char *)address && block->kind != PINNED);
    if (block->kind == ALLOCATED) free(memset(block->start, 0xDD, block->bytes)), live_allocations--;
    block->kind = FREE;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags) {
    IN_CONTEXT; REQUIRE(!block_at(start, 1) && !block_at((char *)start + bytes - 1, 1));
    add_block(PINNED, start, bytes);
    pins_made++, live_pins++;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start) {
    IN_CONTEXT;
    Block *block = block_at(start, 1);
    REQUIRE(block && block->start == start && block->kind == PINNED);
    /* Large blocks are unmapped when they are freed, and then this fails. */
    REQUIRE(msync((void *)((size_t)start & -getpagesize()), block->bytes, MS_ASYNC) == 0);
    block->kind = FREE, live_pins--;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    IN_CONTEXT; REQUIRE(block_at((void *)to, bytes) && stream > CU_STREAM_PER_THREAD);
    int is_pinned = block_at(from, bytes) != NULL;
    is_pinned ? pinned_copies++ : pageable_copies++;
    return queue(stream, (Copy){(char *)to, from, bytes, is_pinned ? spoils_pinned : spoils_pageable});
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    IN_CONTEXT; REQUIRE(block_at((void *)from, bytes));
    return queue(resolve(stream), (Copy){to, (char *)from, bytes});
}

CUresult cuImportExternalMemory(CUexternalMemory *memory, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *handle) {
    IN_CONTEXT;
    struct stat file;
    REQUIRE(handle->type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD && handle->flags == CUDA_EXTERNAL_MEMORY_DEDICATED);
    REQUIRE(stack[depth - 1] == &contexts[0] && fstat(handle->handle.fd, &file) == 0 && handle->size <= file.st_size);
    /* A spoiled import is a copy: right at first, and stale when the buffer is used again. */
    char *mapped = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, spoils_imports ? MAP_PRIVATE | MAP_POPULATE : MAP_SHARED,
                        handle->handle.fd, 0);
    REQUIRE(mapped != MAP_FAILED);
    *memory = malloc(sizeof **memory);
    **memory = (struct CUextMemory_st){mapped, file.st_size, handle->size, handle->handle.fd};
    imports_made++, live_imports++;
    return CUDA_SUCCESS;
}

/* Mesa's file begins with two words: its size, and where the memory starts in it. */
static char *values_of(CUexternalMemory memory) { return memory->file + ((size_t *)memory->file)[1]; }

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory, const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part) {
    IN_CONTEXT; REQUIRE(part->flags == 0 && part->offset + part->size <= memory->bytes);
    *address = add_block(MAPPED, values_of(memory) + part->offset, part->size);
    return CUDA_SUCCESS;
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory) {
    IN_CONTEXT; REQUIRE(!block_at(values_of(memory), 1));
    REQUIRE(close(memory->descriptor) == 0);
    munmap(memory->file, memory->file_bytes);
    free(memory), live_imports--;
    return CUDA_SUCCESS;
}
