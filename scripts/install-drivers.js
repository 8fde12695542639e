// Installs the Vulkan drivers, browsers, C compilers, Python, Julia and Neovim that the tests need and that are missing, and says what it installs.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { HAS_KNOWN_DRIVERS, LAVAPIPE_PREFIX, STACKS } from "./stacks.js";
import { JULIA, NEOVIM, prefixOf, PYTHON, RIVALS_PYTHON } from "./toolchains.js";

// The tests then use the machine's own adapter, and say so.
if (!HAS_KNOWN_DRIVERS) process.exit(0);

const isForBenchmark = process.argv.includes("--bench");
const [swiftShader, newLavapipe, oldLavapipe] = STACKS;
const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;

function stop(message) {
  console.error(message);
  process.exit(1);
}

function run(...words) {
  console.log(`$ ${words.join(" ")}`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  if (spawnSync(words[0], words.slice(1), { stdio: "inherit", env }).status !== 0) stop("That command failed.");
}

const FOR_NATIVE_CODE = {
  gcc: "to build native code",
  "libc6-dev": "for C's headers",
  clang: "a second compiler",
  "libomp-dev": "for its OpenMP",
  mpich: "to run on several ranks",
  "libmpich-dev": "for its headers",
  procps: "to find a rank's process",
  ...(process.arch === "x64" && {
    "gcc-aarch64-linux-gnu": "to build for Arm",
    "libc6-dev-arm64-cross": "for Arm's C library",
    "qemu-user": "to run that",
  }),
};

const packages = [
  !succeeds("dpkg", "-s", "libvulkan1") && ["libvulkan1", "the Vulkan loader"],
  !existsSync(swiftShader.driver) && ["chromium", "for its SwiftShader driver and the tests of pages"],
  !existsSync(oldLavapipe.driver) && ["mesa-vulkan-drivers", "for lavapipe 22"],
  !succeeds("dpkg", "-s", "firefox-esr") && ["firefox-esr", "for the conformance cases in Firefox"],
  isForBenchmark && !succeeds("dpkg", "-s", "libvulkan-dev") && ["libvulkan-dev", "to call AMD's shader compiler"],
  ...Object.entries(FOR_NATIVE_CODE).filter(([name]) => !succeeds("dpkg", "-s", name)),
].filter(Boolean);

if (packages.length > 0) {
  const list = packages.map(([name, why]) => `${name} (${why})`).join(", ");
  console.log(`Installing Debian packages: ${list}.`);
  const sudo = process.getuid() === 0 ? [] : ["sudo"];
  run(...sudo, "apt-get", "update");
  run(...sudo, "apt-get", "install", "-y", "--no-install-recommends", ...packages.map(([name]) => name));
}

const environments = [
  [newLavapipe.driver, LAVAPIPE_PREFIX, ["mesa-lavapipe=26"]],
  ...(isForBenchmark
    ? [[RIVALS_PYTHON, prefixOf("rivals"), ["python=3.12", "numba", "jax", "jaxlib=*=cpu*"]]]
    : [
        [PYTHON, prefixOf("python"), ["python=3.12", "numpy", "scipy", "xarray", "netcdf4"]],
        [JULIA, prefixOf("julia"), ["julia"]],
        [NEOVIM, prefixOf("neovim"), ["nvim"]],
      ]),
];

/** An environment has a record named `NAME-VERSION-BUILD.json` for each of its packages. */
function hasAll(prefix, names) {
  const installed = readdirSync(`${prefix}/conda-meta`).map((record) => record.replace(/-[^-]+-[^-]+\.json$/, ""));
  return names.every((name) => installed.includes(name.split("=")[0]));
}

for (const [file, prefix, names] of environments) {
  const exists = existsSync(file);
  if (!file.startsWith(prefix) || (exists && hasAll(prefix, names))) continue;
  const conda = ["micromamba", "mamba", "conda"].find((command) => succeeds(command, "--version"));
  if (!conda) stop(`conda-forge has ${names.join(", ")}. Install micromamba, mamba or conda, and run this again.`);
  console.log(`Installing conda-forge's ${names.join(", ")} into ${prefix}.`);
  run(
    conda,
    exists ? "install" : "create",
    "-y",
    "-q",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    ...names,
  );
}
