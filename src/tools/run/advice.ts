/** What to do when there is no GPU to run on, for each operating system. */

export type Obstacle = "dawn" | "driver";

const ADVICE: Partial<Record<NodeJS.Platform, Readonly<Record<Obstacle, readonly string[]>>>> = {
  linux: {
    dawn: [
      "Dawn's binary needs an x64 or arm64 system with glibc 2.34 and GLIBCXX 3.4.30, such as Debian 12 or Ubuntu 22.04.",
      "It does not run on Alpine. If the file is missing, install stencilc again.",
    ],
    driver: [
      "WebGPU needs the Vulkan loader and your card's Vulkan driver; `vulkaninfo --summary` lists what works.",
      "Without a graphics card, a software driver will do. On Debian:",
      "apt-get install libvulkan1 chromium",
      "export VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json",
    ],
  },
  darwin: {
    dawn: ["Dawn's binary is built for macOS 26. If the file is missing, install stencilc again."],
    driver: ["WebGPU needs Metal, which a virtual machine or a sandbox may not offer."],
  },
  win32: {
    dawn: ["Dawn's binary needs a 64-bit Node. If the file is missing, install stencilc again."],
    driver: ["WebGPU needs Direct3D 12. Install the newest driver from your card's maker."],
  },
};

export function adviceFor(obstacle: Obstacle, platform: NodeJS.Platform): string {
  return [
    ...(ADVICE[platform]?.[obstacle] ?? ["Dawn has binaries only for Linux, macOS and Windows."]),
    "`stencilc run --on cpu` needs no GPU and gives the same bits.",
  ].join("\n");
}
