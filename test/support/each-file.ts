// Runs before each test file.
import { afterAll } from "vitest";
import { removeScratch } from "./scratch.js";

afterAll(removeScratch);
