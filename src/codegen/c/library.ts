/** The C that every generated file starts with. A compiler drops the functions that are not used. */
import { identifiersIn } from "../shared/link.js";
import arrayFile from "./library/array-file.c?raw";
import program from "./library/program.c?raw";
import call from "./library/call.c?raw";
import common from "./library/common.h?raw";
import copies from "./library/copies.c?raw";
import details from "./library/details.c?raw";
import exactSum from "./library/exact-sum.c?raw";
import floats from "./library/floats.c?raw";
import integers from "./library/integers.c?raw";
import memory from "./library/memory.c?raw";
import preamble from "./library/preamble.c?raw";
import printing from "./library/printing.c?raw";
import saving from "./library/saving.c?raw";
import queue from "./library/queue.c?raw";
import rows from "./library/rows.c?raw";
import stages from "./library/stages.c?raw";
import tape from "./library/tape.c?raw";

const withUnixLines = (text: string): string => text.replaceAll("\r\n", "\n");

/** The types that all headers share. */
export const COMMON_HEADER = withUnixLines(common);

/** What must come before any other header. */
export const PREAMBLE = withUnixLines(preamble);

export const RUNTIME = withUnixLines(
  [integers, floats, exactSum, call, details, memory, rows, stages, queue, copies, tape].join("\n"),
);

/** What a file needs if a kernel prints or saves. */
export const WATCHING = withUnixLines([printing, saving].join("\n"));

export const PRINTING = withUnixLines(printing);

/** Every name that the runtime declares outside a function has an underscore, apart from `checkpoint` and `TRY`. */
export const RUNTIME_NAMES = [
  ...identifiersIn(COMMON_HEADER + PREAMBLE + RUNTIME + WATCHING + arrayFile + program),
].filter((name) => name.includes("_"));
