#!/usr/bin/env node
import { BUILD } from "../dist/build-id.js";
import { main } from "../dist/cli.js";

process.exitCode = await main(process.argv, BUILD);
