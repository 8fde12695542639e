/** The C that a program for MPI has after the runtime of one process. */
import world from "./library/world.c?raw";
import rows from "./library/rows.c?raw";
import slabs from "./library/slabs.c?raw";
import exchange from "./library/exchange.c?raw";
import needs from "./library/needs.c?raw";
import points from "./library/points.c?raw";
import stages from "./library/stages.c?raw";
import sha256 from "./library/sha256.c?raw";
import npy from "./library/npy.c?raw";
import json from "./library/json.c?raw";
import options from "./library/options.c?raw";
import identity from "./library/identity.c?raw";
import snapshots from "./library/snapshots.c?raw";
import state from "./library/state.c?raw";
import main from "./library/main.c?raw";

export const RANKS_RUNTIME = [
  world,
  rows,
  slabs,
  exchange,
  needs,
  points,
  stages,
  sha256,
  npy,
  json,
  options,
  identity,
  snapshots,
  state,
  main,
]
  .join("\n")
  .replaceAll("\r\n", "\n");
