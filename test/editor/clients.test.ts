// The two editors that the docs set up: Neovim itself, and the server in the packed VS Code extension.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { HAS_KNOWN_DRIVERS } from "../../scripts/stacks.js";
import { NEOVIM } from "../../scripts/toolchains.js";
import { BIN, Workspace } from "../support/command.js";
import { startEditor } from "../support/editor.js";
import { blocksOf } from "../support/samples.js";

const SOURCE = "@kernel function k(𝐮::Float[nx, ny])\r\n    q = δˣₐ(𝐮)\r\n    return q .+ 𝐮\r\nend\r\n";

/** It presses the keys that the page names, and prints what Neovim then shows. */
const SESSION = `
local seen = {}
local function await(get) assert(vim.wait(60000, get, 10), "timed out"); return get() end
local function press(keys, mode) vim.api.nvim_feedkeys(vim.keycode(keys), mode or "tx", false) end

vim.cmd.edit("k.stc")
local problem = await(function() return vim.diagnostic.get(0)[1] end)
seen.marked = vim.api.nvim_buf_get_text(0, problem.lnum, problem.col, problem.end_lnum, problem.end_col, {})[1]
seen.syntax = vim.b.current_syntax
seen.hint = await(function() return vim.lsp.inlay_hint.get({ bufnr = 0 })[1] end).inlay_hint.label

press("3Gf.DA<Esc>")
await(function() return #vim.diagnostic.get(0) == 0 end)
press("^fqK")
local window = await(function() return vim.b.lsp_floating_preview end)
seen.hover = table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false), " ")

press("2G^4l<C-]>")
await(function() return vim.fn.expand("%:t") ~= "k.stc" end)
seen.definition = vim.fn.expand("%:t") .. ": " .. vim.fn.getline(".")
io.stdout:write(vim.json.encode(seen))
`;

test.runIf(HAS_KNOWN_DRIVERS || existsSync(NEOVIM))(
  "the lines for Neovim give errors, hints, hovers and definitions",
  () => {
    const space = new Workspace();
    const [{ code }] = blocksOf(readFileSync("docs/editors.md", "utf8")).filter(({ kind }) => kind === "lua");
    space.put("init.lua", code);
    space.put("session.lua", SESSION);
    space.put("k.stc", SOURCE);
    space.put("bin/stencilc", `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`);
    chmodSync(space.at("bin/stencilc"), 0o755);
    const env = { ...process.env, HOME: space.folder, PATH: space.at("bin") + delimiter + process.env.PATH };
    const words = ["--headless", "-n", "-i", "NONE", "-u", "init.lua", "-c", "luafile session.lua", "-c", "qall!"];
    const { stdout, stderr } = spawnSync(NEOVIM, words, { cwd: space.folder, env, encoding: "utf8", timeout: 120_000 });
    expect(stdout, stderr).not.toBe("");
    expect(JSON.parse(stdout)).toEqual({
      syntax: "julia",
      marked: "q .+ 𝐮",
      hint: "::Float32[nx - 1, ny]",
      hover: expect.stringContaining("q::Float32[nx - 1, ny]"),
      definition: "stencils.stc: δˣₐ(A::AbstractArray) = diff(A; dims = 1)",
    });
  },
);

test("the extension packs to a .vsix whose server needs nothing outside it", async () => {
  const space = new Workspace();
  execFileSync(process.execPath, ["scripts/pack-vscode.js", space.at("stencilc.vsix")]);
  execFileSync("python3", ["-m", "zipfile", "-e", "stencilc.vsix", "."], { cwd: space.folder });
  const { main, contributes } = JSON.parse(readFileSync(space.at("extension/package.json"), "utf8"));
  for (const file of [main, contributes.grammars[0].path, contributes.languages[0].configuration])
    expect(existsSync(space.at(`extension/${file}`)), file).toBe(true);
  expect(readFileSync(space.at("extension/licences.txt"), "utf8")).toMatch(/^chevrotain [^]*^vscode-languageclient /m);

  const editor = await startEditor([space.at("extension/dist/lsp.js"), "lsp", "--stdio"]);
  expect(await editor.edit(space.at("k.stc"), SOURCE)).toMatchObject([{ code: "shape" }]);
  const [{ uri }] = await editor.ask("definition", space.at("k.stc"), SOURCE.replace("δ", "‸δ"));
  expect(fileURLToPath(uri)).toBe(space.at("extension/prelude/stencils.stc"));
  expect(await editor.quit()).toBe(0);
});
