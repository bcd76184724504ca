// Compiles SPIR-V files with AMD's Vulkan compiler in Mesa, which needs no card if
// RADV_FORCE_FAMILY names one. It prints what each file takes, writes its assembly to FILE.s, and
// fails if any keeps values in memory.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(2)))
#define CALL(call) REQUIRE((call) == VK_SUCCESS)
#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))

enum { SETS = 3, BINDINGS = 8, MOST_STATISTICS = 64, MOST_FORMS = 4, OP_ENTRY_POINT = 15, HEADER_WORDS = 5 };

static VkDevice device;

static void open_device(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    CALL(vkCreateInstance(&instance_info, NULL, &instance));
    VkPhysicalDevice card;
    uint32_t cards = 1;
    CALL(vkEnumeratePhysicalDevices(instance, &cards, &card));

    // wgpu turns on both kinds of robust buffer access where a card has them, and they change the code.
    VkPhysicalDeviceFeatures features = {.robustBufferAccess = true};
    VkPhysicalDeviceRobustness2FeaturesEXT robustness = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, .robustBufferAccess2 = true};
    VkPhysicalDeviceVulkan13Features zeroing = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &robustness, .shaderZeroInitializeWorkgroupMemory = true};
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, &zeroing, true};
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    const char *extensions[] = {"VK_KHR_pipeline_executable_properties", "VK_EXT_robustness2"};
    VkDeviceCreateInfo info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &statistics, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions, .pEnabledFeatures = &features};
    CALL(vkCreateDevice(card, &info, NULL, &device));
}

// It has every binding that any shader uses.
static VkPipelineLayout common_layout(void) {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t n = 0; n < BINDINGS; n++) {
        bindings[n] = (VkDescriptorSetLayoutBinding){n, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    }
    VkDescriptorSetLayoutCreateInfo set_info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BINDINGS, .pBindings = bindings};
    VkDescriptorSetLayout set;
    CALL(vkCreateDescriptorSetLayout(device, &set_info, NULL, &set));
    VkDescriptorSetLayout sets[SETS] = {set, set, set};
    VkPipelineLayoutCreateInfo info = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = SETS, .pSetLayouts = sets};
    VkPipelineLayout layout;
    CALL(vkCreatePipelineLayout(device, &info, NULL, &layout));
    return layout;
}

// An instruction's first word has its length above its opcode.
static const char *entry_point_of(const uint32_t *code) {
    const uint32_t *instruction = code + HEADER_WORDS;
    while ((*instruction & 0xffff) != OP_ENTRY_POINT) {
        instruction += *instruction >> 16;
    }
    return (const char *)(instruction + 3);
}

static VkPipeline compile(const char *path, VkPipelineLayout layout) {
    static uint32_t code[1 << 20];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t bytes = fread(code, 1, sizeof code, file);
    fclose(file);
    VkShaderModuleCreateInfo module_info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = code};
    VkPipelineShaderStageCreateInfo stage = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .pName = entry_point_of(code)};
    CALL(vkCreateShaderModule(device, &module_info, NULL, &stage.module));
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = layout,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR | VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR};
    VkPipeline pipeline;
    CALL(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static unsigned long statistic(const VkPipelineExecutableInfoKHR *executable, const char *name) {
    VkPipelineExecutableStatisticKHR all[MOST_STATISTICS];
    uint32_t count = MOST_STATISTICS;
    for (uint32_t n = 0; n < count; n++) {
        all[n] = (VkPipelineExecutableStatisticKHR){VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    }
    CALL(EXTENSION(vkGetPipelineExecutableStatisticsKHR)(device, executable, &count, all));
    for (uint32_t n = 0; n < count; n++) {
        if (strcmp(all[n].name, name) == 0) {
            return all[n].value.u64;
        }
    }
    fprintf(stderr, "this Mesa has no statistic named %s\n", name);
    exit(2);
}

// The assembly is the last of the forms that the compiler keeps.
static void save_assembly(const VkPipelineExecutableInfoKHR *executable, const char *path) {
    static char texts[MOST_FORMS][16 << 20];
    VkPipelineExecutableInternalRepresentationKHR forms[MOST_FORMS];
    uint32_t count = MOST_FORMS;
    for (uint32_t n = 0; n < count; n++) {
        forms[n] = (VkPipelineExecutableInternalRepresentationKHR){
            VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR, .dataSize = sizeof *texts, .pData = texts[n]};
    }
    CALL(EXTENSION(vkGetPipelineExecutableInternalRepresentationsKHR)(device, executable, &count, forms));
    char name[4096];
    snprintf(name, sizeof name, "%s.s", path);
    FILE *file = fopen(name, "w");
    REQUIRE(file);
    fputs(texts[count - 1], file);
    fclose(file);
}

int main(int count, char **paths) {
    open_device();
    VkPipelineLayout layout = common_layout();
    bool has_spilled = false;
    printf("%-36s %12s %9s %7s %7s\n", "", "instructions", "registers", "spills", "scratch");
    for (int n = 1; n < count; n++) {
        VkPipelineExecutableInfoKHR executable = {
            VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = compile(paths[n], layout)};
        unsigned long spills = statistic(&executable, "Spilled VGPRs") + statistic(&executable, "Spilled SGPRs");
        unsigned long scratch = statistic(&executable, "Scratch size");
        printf("%-36s %12lu %9lu %7lu %7lu\n", paths[n], statistic(&executable, "Instructions"),
               statistic(&executable, "VGPRs"), spills, scratch);
        has_spilled |= spills > 0 || scratch > 0;
        save_assembly(&executable, paths[n]);
    }
    return has_spilled;
}
