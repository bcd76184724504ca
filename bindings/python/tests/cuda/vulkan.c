/* Stands in for the Vulkan loader, and dresses lavapipe's adapters up as cards. It passes every call on to the
 * real loader, whose path is LOADER, and on the way counts the memory and injects failures.
 *
 * VULKAN_CARDS describes the adapters in turn: "vendor,type,address,uuid,name;...", where every byte of the UUID is
 * that one. With VULKAN_TELLS_BUDGET they have VK_EXT_memory_budget. All memory counts as the card's, as it does
 * for the buffers that the host writes where the host can reach all of a card.
 *
 * Vulkan's headers are not needed: the few structures are declared as far as they are read.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 4096, SUCCESS = 0, OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4 };
enum { ID_PROPERTIES = 1000071004, PCI_PROPERTIES = 1000212000, BUDGET_PROPERTIES = 1000237000 };
static const char PCI_EXTENSION[] = "VK_EXT_pci_bus_info", BUDGET_EXTENSION[] = "VK_EXT_memory_budget";

typedef struct Link { uint32_t kind; struct Link *next; } Link;
typedef struct { uint32_t api, driver, vendor, device, type; char name[256]; } Properties;
typedef struct { Link link; Properties properties; } Properties2;
typedef struct { Link link; uint8_t uuid[16]; } IdProperties;
typedef struct { Link link; uint32_t address[4]; } PciProperties;
typedef struct { Link link; uint64_t budget[16], usage[16]; } BudgetProperties;
typedef struct { char name[256]; uint32_t version; } Extension;
typedef struct { Link link; uint64_t bytes; } AllocateInfo;
typedef struct {
    Link link;
    uint32_t flags, queue_count;
    void *queues;
    uint32_t layer_count;
    void *layers;
    uint32_t extension_count;
    const char **extensions;
    void *features;
} DeviceInfo;
typedef struct { uint32_t vendor, type, address[4], uuid; char name[64]; } Card;

/* Tests read these, */
long instances_made, devices_made, live_bytes, peak_bytes, refusals, kills;
/* and set these. A count that is negative never runs out. */
long card_bytes = 1L << 40, submissions_before_loss = -1, fence_tells_of_loss, command_buffers_before_kill = -1;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct { void *handle; int index; } adapters[MOST];
static struct { uint64_t handle; long bytes; } blocks[MOST];
static int adapter_count, is_lost;
static __thread enum { EMPTY, RUNNING, KILLED } command_buffer;

static void unlock(int *unused) { pthread_mutex_unlock(&mutex); }
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)

/* Defines what is called in a function's place. `real_NAME` is the function itself. */
#define HOOK(result, name, ...) static result (*real_##name)(__VA_ARGS__); static result hook_##name(__VA_ARGS__)

static int describe(void *adapter, Card *card) {
    LOCK;
    int index = 0;
    for (int nth = 0; nth < adapter_count; nth++)
        if (adapters[nth].handle == adapter) index = adapters[nth].index;
    const char *text = getenv("VULKAN_CARDS");
    for (; text && index > 0; index--) text = strchr(text, ';') ? strchr(text, ';') + 1 : NULL;
    uint32_t *at = card->address;
    return text && sscanf(text, "%x,%x,%x:%x:%x.%x,%x,%63[^;]", &card->vendor, &card->type, at, at + 1, at + 2, at + 3,
                          &card->uuid, card->name) == 8;
}

HOOK(int, vkCreateInstance, void *info, void *allocator, void *instance) {
    instances_made++;
    return real_vkCreateInstance(info, allocator, instance);
}

HOOK(int, vkEnumeratePhysicalDevices, void *instance, uint32_t *count, void **found) {
    int outcome = real_vkEnumeratePhysicalDevices(instance, count, found);
    LOCK;
    for (uint32_t index = 0; found && index < *count; index++, adapter_count++) {
        adapters[adapter_count].handle = found[index];
        adapters[adapter_count].index = index;
    }
    return outcome;
}

static void dress(void *adapter, Properties *properties) {
    Card card;
    if (!describe(adapter, &card)) return;
    properties->vendor = card.vendor;
    properties->type = card.type;
    strcpy(properties->name, card.name);
}

HOOK(void, vkGetPhysicalDeviceProperties, void *adapter, Properties *properties) {
    real_vkGetPhysicalDeviceProperties(adapter, properties);
    dress(adapter, properties);
}

HOOK(void, vkGetPhysicalDeviceProperties2, void *adapter, Properties2 *properties) {
    real_vkGetPhysicalDeviceProperties2(adapter, properties);
    dress(adapter, &properties->properties);
    Card card;
    if (!describe(adapter, &card)) return;
    for (Link *link = properties->link.next; link; link = link->next) {
        if (link->kind == ID_PROPERTIES) memset(((IdProperties *)link)->uuid, card.uuid, 16);
        if (link->kind == PCI_PROPERTIES) memcpy(((PciProperties *)link)->address, card.address, sizeof card.address);
    }
}

static int is_pretended(const char *extension) {
    return !strcmp(extension, PCI_EXTENSION) || !strcmp(extension, BUDGET_EXTENSION);
}

HOOK(int, vkEnumerateDeviceExtensionProperties, void *adapter, const char *layer, uint32_t *count, Extension *found) {
    Extension all[512] = {0};
    uint32_t listed = 510, kept = 0;
    int outcome = real_vkEnumerateDeviceExtensionProperties(adapter, layer, &listed, all);
    for (uint32_t nth = 0; nth < listed; nth++)
        if (!is_pretended(all[nth].name)) all[kept++] = all[nth];
    strcpy(all[kept++].name, PCI_EXTENSION);
    if (getenv("VULKAN_TELLS_BUDGET")) strcpy(all[kept++].name, BUDGET_EXTENSION);
    if (found) memcpy(found, all, kept * sizeof *all);
    *count = kept;
    return outcome;
}

HOOK(int, vkCreateDevice, void *adapter, DeviceInfo *wanted, void *allocator, void *device) {
    if (live_bytes >= card_bytes) return OUT_OF_DEVICE_MEMORY;
    const char *extensions[512];
    DeviceInfo info = *wanted;
    info.extensions = extensions;
    info.extension_count = 0;
    for (uint32_t nth = 0; nth < wanted->extension_count; nth++)
        if (!is_pretended(wanted->extensions[nth])) extensions[info.extension_count++] = wanted->extensions[nth];
    devices_made++;
    is_lost = 0;
    return real_vkCreateDevice(adapter, &info, allocator, device);
}

HOOK(void, vkGetPhysicalDeviceMemoryProperties2, void *adapter, Link *properties) {
    real_vkGetPhysicalDeviceMemoryProperties2(adapter, properties);
    for (Link *link = properties->next; link; link = link->next) {
        if (link->kind != BUDGET_PROPERTIES) continue;
        ((BudgetProperties *)link)->budget[0] = card_bytes;
        ((BudgetProperties *)link)->usage[0] = live_bytes;
    }
}

HOOK(int, vkAllocateMemory, void *device, AllocateInfo *info, void *allocator, uint64_t *memory) {
    LOCK;
    if (live_bytes + (long)info->bytes > card_bytes) {
        refusals++;
        return OUT_OF_DEVICE_MEMORY;
    }
    int outcome = real_vkAllocateMemory(device, info, allocator, memory), slot = 0;
    if (outcome != SUCCESS) return outcome;
    while (blocks[slot].handle) slot++;
    blocks[slot].handle = *memory;
    blocks[slot].bytes = info->bytes;
    live_bytes += info->bytes;
    if (live_bytes > peak_bytes) peak_bytes = live_bytes;
    return SUCCESS;
}

HOOK(void, vkFreeMemory, void *device, uint64_t memory, void *allocator) {
    LOCK;
    for (int slot = 0; memory && slot < MOST; slot++) {
        if (blocks[slot].handle != memory) continue;
        blocks[slot].handle = 0;
        live_bytes -= blocks[slot].bytes;
    }
    real_vkFreeMemory(device, memory, allocator);
}

HOOK(int, vkQueueSubmit, void *queue, uint32_t count, void *work, uint64_t fence) {
    if (submissions_before_loss >= 0 && submissions_before_loss-- == 0) is_lost = 1;
    return is_lost ? DEVICE_LOST : real_vkQueueSubmit(queue, count, work, fence);
}

HOOK(int, vkGetSemaphoreCounterValue, void *device, uint64_t semaphore, uint64_t *value) {
    return is_lost && fence_tells_of_loss ? DEVICE_LOST : real_vkGetSemaphoreCounterValue(device, semaphore, value);
}

/* A killed command buffer does no work and reports nothing, as on Metal. Only those that have work are counted. */
static int is_killed(void) {
    LOCK;
    if (command_buffer == EMPTY) {
        command_buffer = command_buffers_before_kill >= 0 && command_buffers_before_kill-- == 0 ? KILLED : RUNNING;
        kills += command_buffer == KILLED;
    }
    return command_buffer == KILLED;
}

HOOK(int, vkBeginCommandBuffer, void *commands, void *info) {
    command_buffer = EMPTY;
    return real_vkBeginCommandBuffer(commands, info);
}

HOOK(void, vkCmdDispatch, void *commands, uint32_t x, uint32_t y, uint32_t z) {
    if (!is_killed()) real_vkCmdDispatch(commands, x, y, z);
}

HOOK(void, vkCmdCopyBuffer, void *commands, uint64_t from, uint64_t to, uint32_t count, void *regions) {
    if (!is_killed()) real_vkCmdCopyBuffer(commands, from, to, count, regions);
}

static void *hooked(const char *name, void *function);

HOOK(void *, vkGetDeviceProcAddr, void *device, const char *name) {
    return hooked(name, real_vkGetDeviceProcAddr(device, name));
}

static void *hooked(const char *name, void *function) {
#define REPLACE(hook) \
    if (function && (!strcmp(name, #hook) || !strcmp(name, #hook "KHR"))) { real_##hook = function; return hook_##hook; }
    REPLACE(vkCreateInstance)
    REPLACE(vkEnumeratePhysicalDevices)
    REPLACE(vkGetPhysicalDeviceProperties)
    REPLACE(vkGetPhysicalDeviceProperties2)
    REPLACE(vkGetPhysicalDeviceMemoryProperties2)
    REPLACE(vkEnumerateDeviceExtensionProperties)
    REPLACE(vkCreateDevice)
    REPLACE(vkGetDeviceProcAddr)
    REPLACE(vkAllocateMemory)
    REPLACE(vkFreeMemory)
    REPLACE(vkQueueSubmit)
    REPLACE(vkGetSemaphoreCounterValue)
    REPLACE(vkBeginCommandBuffer)
    REPLACE(vkCmdDispatch)
    REPLACE(vkCmdCopyBuffer)
    return function;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    static void *(*look_up)(void *, const char *);
    if (!look_up) look_up = dlsym(dlopen(LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr");
    return hooked(name, look_up(instance, name));
}
