import { execFile, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { startAwsServer } from "../support/aws-server.ts";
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

it("leaves the snoozes as they were when another does not fit", () => {
  const folder = scratchFolder();
  const snooze = (id: string, reason: string) => `snooze ${id.repeat(16)} --until 7d --reason ${reason} --state .`;
  expect(withRoom(1, snooze("a", "first"), folder).status).toBe(0);
  const contents = () =>
    readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) =>
      name.endsWith(".json") ? readFileSync(`${folder}/${name}`, "utf8") : name,
    );
  const before = contents();

  const { status, stdout, stderr } = withRoom(1, snooze("b", "x".repeat(2000)), folder);

  expect(stderr).toMatch(/^driftwall: could not write .*\n$/);
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(contents()).toEqual(before);
});

it("leaves no half of a snapshot", async () => {
  const aws = await startAwsServer({ regions: { "us-east-1": {} } });
  onTestFinished(aws.close);
  const cwd = scratchFolder();
  const script = 'ulimit -f 0; "$0" "$1" snapshot --aws --region us-east-1 --out .';
  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", ...aws.env };

  const run = promisify(execFile)("bash", ["--norc", "-c", script, process.execPath, COMMAND], { cwd, env });

  const stderr = expect.stringMatching(/^driftwall: .*could not save the snapshot: .*\n$/);
  await expect(run).rejects.toMatchObject({ code: 2, stderr });
  expect(readdirSync(cwd)).toEqual([]);
});

it("is quiet when the reader closes the pipe", () => {
  expect(withRoom(1, `scan ${ESTATE} --fail-on never | true`)).toMatchObject({ status: 0, stderr: "" });
});
