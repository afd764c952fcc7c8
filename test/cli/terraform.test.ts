import { expect, it } from "vitest";
import { group, ingress } from "../baseline/formats/terraform/code.ts";
import { aGroup, groups } from "../support/aws.ts";
import { driftwall, scratchFolder } from "../support/command.ts";

const FILES = {
  "infra/main.tf": `variable "from" {\ntype = list(string)\ndefault = []\n}\n${group("api", ingress(22, "cidr_blocks = var.from"))}`,
  "open.tfvars": 'from = ["0.0.0.0/0"]',
};

it.each([
  [[], {}, 0, ""],
  [["--var", 'from=["10.0.0.0/8","0.0.0.0/0"]'], {}, 1, ""],
  [["--var-file", "open.tfvars"], {}, 1, ""],
  [["--var", "from=[]", "--var-file", "open.tfvars"], {}, 0, ""],
  [[], { TF_VAR_from: '["0.0.0.0/0"]' }, 1, ""],
  [["--var", "form=[]"], {}, 0, "no variable named form"],
  [["--var", "from"], {}, 2, "NAME=VALUE"],
  [["--var", "from=["], {}, 2, "--var from"],
  [["--var-file", "gone.tfvars"], {}, 2, "gone.tfvars"],
])("lints with %j and %j", async (flags, env, status, message) => {
  const result = await driftwall(["lint", "--baseline", "infra", ...flags], { cwd: scratchFolder(FILES), env });

  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
});

it("says when a deployment lies in no scope that was read", async () => {
  const cwd = scratchFolder({
    ...FILES,
    "driftwall.yaml": "version: 1\ninclude: { path: infra, name: prod, scopes: 'aws:222222222222' }",
    "saved/groups.json": groups(aGroup("api", [], { OwnerId: "111111111111" })),
  });
  const result = await driftwall(["scan", "--snapshot", "saved", "--baseline", "driftwall.yaml"], { cwd });

  expect(result).toMatchObject({ status: 0, stderr: expect.stringMatching(/Not compared: prod .*222222222222/) });
});

it.each([
  { flags: ["--var", "token=secret"], says: "Ignored, as there is no --baseline: --var.\n" },
  {
    flags: ["--var-file", "open.tfvars", "--workspace", "prod", "--allow-path", "infra"],
    says: "Ignored, as there is no --baseline: --var-file, --workspace, --allow-path.\n",
  },
  { flags: ["--report-url", "https://example.com"], says: "Ignored, as there is no --notify: --report-url.\n" },
  { flags: [], says: "" },
])("scans with $flags and no baseline", async ({ flags, says }) => {
  const cwd = scratchFolder({ ...FILES, "saved/groups.json": groups(aGroup("api", [])) });

  expect(await driftwall(["scan", "--snapshot", "saved", ...flags], { cwd })).toMatchObject({
    status: 0,
    stderr: says,
  });
});
