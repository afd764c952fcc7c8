import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, it } from "vitest";
import { COMMAND, scratchFolder } from "../support/command.ts";

const BASELINE = `--baseline ${resolve("examples/driftwall.yaml")}`;
const ESTATE = `--snapshot ${resolve("examples/estate")}`;

/** A limit on the size of files fails as a full disk does: a short write first, then an error. */
function withRoom(blocks: number, line: string, cwd = scratchFolder()) {
  const script = `set -o pipefail; ulimit -f ${blocks}; "$0" "$1" ${line}`;
  const env = { PATH: process.env.PATH };
  return spawnSync("bash", ["--norc", "-c", script, process.execPath, COMMAND], { cwd, env, encoding: "utf8" });
}

it.each([`scan ${ESTATE}`, `baseline init ${ESTATE}`, `baseline export ${BASELINE}`, "--help"])(
  "fails with one line when the output of %s is cut short",
  (line) => {
    const { status, stderr } = withRoom(1, `${line} >> out`, scratchFolder({ out: "x".repeat(1000) }));

    expect(stderr).toMatch(/^driftwall: could not write the output: .*\n$/);
    expect(status).toBe(2);
  },
);

it("leaves no half of a package", () => {
  const folder = scratchFolder();

  expect(withRoom(1, "package-azure", folder).status).toBe(2);
  expect(readdirSync(folder)).toEqual([]);
});

it("leaves a file as it was when its fix does not fit", () => {
  const text = `${readFileSync("examples/driftwall.yaml", "utf8")}# ${"x".repeat(1024)}\n`;
  const folder = scratchFolder({ "driftwall.yaml": text });

  const { status, stderr } = withRoom(1, `fix --write --adopt --baseline . ${ESTATE}`, folder);

  expect(stderr).toMatch(/^driftwall: could not write the edits: .*\n$/);
  expect(status).toBe(2);
  expect(readdirSync(folder)).toEqual(["driftwall.yaml"]);
  expect(readFileSync(`${folder}/driftwall.yaml`, "utf8")).toBe(text);
});

it("is quiet when the reader closes the pipe", () => {
  expect(withRoom(1, `scan ${ESTATE} --fail-on never | true`)).toMatchObject({ status: 0, stderr: "" });
});
