/** How the command, and the Python and Julia modules, call a C compiler. */

/** No flag here is needed for the bits. The two about math let the compiler use vector roots and selections. */
export const C_FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"];

/** The first that a compiler takes is used. Apple's has no OpenMP, and some for Arm no `-march=native`. */
export const C_FLAG_CHOICES = [["-march=native", "-fopenmp"], ["-fopenmp"], ["-march=native"], []];

export const HOW_TO_GET_A_COMPILER = [
  "install one, or name it in the variable CC:",
  "on Debian or Ubuntu: apt-get install gcc libc6-dev; on Fedora: dnf install gcc",
  "on macOS: xcode-select --install; on Windows, use WSL; with conda: conda install c-compiler",
].join("\n");
