import { expect, test } from "vitest";
import { block, found, ingress, load, reportOf, resource } from "./code.ts";

const MODULE = [
  block('variable "name"', 'default = "bare"'),
  block('variable "cidrs"', 'default = ["10.0.0.0/8"]'),
  resource("aws_security_group.this", "name = var.name", ingress(22, "cidr_blocks = var.cidrs")),
].join("");

const source = (path = "../../../stacks//sg") => block("terraform", `source = "${path}"`);
const include = (name: string, ...lines: string[]) =>
  block(`include "${name}"`, `path = find_in_parent_folders("${name}.hcl")`, ...lines);
const tree = (unit: string, more = {}) => ({
  "stacks/sg/main.tf": MODULE,
  "live/prod/sg/terragrunt.hcl": unit,
  ...more,
});

async function groups(files, options = {}) {
  const { firewalls, unreadSources } = await load(files, options);
  const sources = ({ rules }) =>
    rules.ingress.flatMap(({ remote }) => remote.map((it) => (it.unresolved ? "?" : it.text)));
  return [
    ...firewalls.map((each) => [each.name, ...sources(each)].join(" ")),
    ...unreadSources.map(({ reason }) => reason),
  ];
}

test.each([
  ["basename(get_terragrunt_dir())", "sg"],
  ["path_relative_to_include()", "prod/sg"],
  ['path_relative_from_include("root")', "../.."],
  ["basename(get_parent_terragrunt_dir())", "live"],
  ["get_path_from_repo_root()", "live/prod/sg"],
  ["get_path_to_repo_root()", "../../.."],
  ["include.root.locals.key", "prod/sg"],
  ['read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.env', "prod"],
  ['read_terragrunt_config(find_in_parent_folders("none.hcl", "none"), { a = "default" }).a', "default"],
  [`yamldecode(file("\${get_repo_root()}/live/common.yaml")).team`, "core"],
  ['jsondecode(read_tfvars_file("../x.tfvars")).a', "b"],
  ['get_env("STAGE", "dev")', "dev"],
  ["feature.tier.value", "gold"],
])("evaluates %s", async (expression, name) => {
  const files = tree(`${source()}${include("root", "expose = true")}inputs = { name = ${expression} }`, {
    "live/root.hcl": block("locals", "key = path_relative_to_include()") + block('feature "tier"', 'default = "gold"'),
    "live/prod/env.hcl": block("locals", "env = basename(get_terragrunt_dir())"),
    "live/prod/x.tfvars": 'a = "b"',
    "live/common.yaml": "team: core",
  });
  expect(await groups(files)).toEqual([`${name} 10.0.0.0/8`]);
});

test.each([
  '{ cidrs = [run_cmd("echo", "10.0.0.0/8")] }',
  '{ cidrs = [get_env("CIDR")] }',
  '{ cidrs = [get_env("CIDR", "")] }',
  "{ cidrs = [dependency.vpc.outputs.cidr] }",
  "{ cidrs = local.missing }",
  'merge(yamldecode(sops_decrypt_file("s.yaml")), { name = "bare" })',
])("does not take the default for %s", async (inputs) => {
  const dependency = block('dependency "vpc"', 'mock_outputs = { cidr = "10.9.0.0/16" }');
  expect(await groups(tree(`${source()}${dependency}inputs = ${inputs}`))).toEqual(["bare ?"]);
});

test.each([
  ["shallow", "parent 10.2.0.0/16"],
  ["deep", "parent 10.1.0.0/16 10.2.0.0/16"],
  ["no_merge", "bare 10.2.0.0/16"],
])("merges an include: %s", async (strategy, expected) => {
  const unit = `${source()}${include("root", `merge_strategy = "${strategy}"`)}inputs = { cidrs = ["10.2.0.0/16"] }`;
  const files = tree(unit, { "root.hcl": 'inputs = { name = "parent", cidrs = ["10.1.0.0/16"] }' });
  expect(await groups(files)).toEqual([expected]);
});

test.each([".", "live/prod", "live/prod/sg/terragrunt.hcl"])(
  "reads an included terragrunt.hcl from %s",
  async (path) => {
    const files = tree(block("include", "path = find_in_parent_folders()"), {
      "live/terragrunt.hcl": `${source(`\${get_parent_terragrunt_dir()}/../stacks/sg`)}inputs = { name = "a" }`,
    });
    expect(await groups(files, { paths: [path] })).toEqual(["a 10.0.0.0/8"]);
  },
);

test("finds the repository's root above the baseline path, with or without .git", async () => {
  for (const more of [{ ".git/HEAD": "" }, {}])
    expect(await groups(tree(source(`\${get_repo_root()}//stacks/sg`), more), { paths: ["live"] })).toEqual([
      "bare 10.0.0.0/8",
    ]);
});

test("ranks variable files above inputs, and reads the unit's own and generated code", async () => {
  const unit = [
    block(
      "terraform",
      'source = "../../../stacks/sg"',
      block('extra_arguments "x"', 'optional_var_files = ["../a.tfvars", "no"]'),
    ),
    block('generate "p"', 'path = "p.tf"', 'contents = <<EOF\nprovider "aws" {\nregion = "eu-west-1"\n}\nEOF'),
    'inputs = { name = "input", cidrs = [] }',
  ].join("");
  const files = tree(unit, {
    "live/prod/sg/terraform.tfvars": 'name = "file"',
    "live/prod/a.tfvars": 'cidrs = ["10.3.0.0/16"]',
  });
  expect(await groups(files)).toEqual(["file 10.3.0.0/16"]);
  expect((await load(files)).firewalls[0].within).toEqual([{ region: ["eu-west-1"] }]);
  expect(await groups({ "main.tf": MODULE, "terragrunt.hcl": 'inputs = { name = "own" }' })).toEqual([
    "own 10.0.0.0/8",
  ]);
});

test("reports a variable file whose path is not known", async () => {
  const extra = block('extra_arguments "x"', `arguments = ["-lock=false", "-var-file=\${get_env("STAGE")}.tfvars"]`);
  expect(await groups(tree(block("terraform", 'source = "../../../stacks/sg"', extra)))).toEqual([
    "bare 10.0.0.0/8",
    expect.stringContaining('has a variable file that is not read: get_env("STAGE")'),
  ]);
});

test("names the unit", async () => {
  const { findings } = await reportOf(tree(`${source()}inputs = { cidrs = ["0.0.0.0/0"] }`));
  expect(findings).toMatchObject([
    {
      scope: "live/prod/sg",
      rules: [{ file: "stacks/sg/main.tf", calls: [{ file: "live/prod/sg/terragrunt.hcl", line: 4 }] }],
    },
  ]);
});

test("uses a stand-in for a registry source", async () => {
  const inputs = 'inputs = { name = "a", env = "x", ingress_rules = ["ssh-tcp"], ingress_cidr_blocks = ["0.0.0.0/0"] }';
  const unit = source("tfr:///terraform-aws-modules/security-group/aws?version=5.1.0") + inputs;
  expect(await found({ "sg/terragrunt.hcl": unit })).toEqual([expect.stringMatching(/^internet-exposure a.*TCP 22/)]);
});

test.each([
  [source("git::https://user:secret@example.com/m.git//sg"), "has a remote source"],
  [source("../none"), "has no Terraform files at none"],
  [source(`\${get_env("M")}`), "has a source that is not known"],
  [include("none"), "the include cannot be read"],
  [`${source(`\${local.a}`)}locals { a = read_terragrunt_config("terragrunt.hcl").locals.a }`, "depends on itself"],
  ["inputs = {", "invalid syntax"],
])("reports a unit that cannot be read, and reads the rest: %s", async (unit, reason) => {
  const all = await groups(tree(source(), { "bad/terragrunt.hcl": unit }));
  expect(all).toEqual(["bare 10.0.0.0/8", expect.stringContaining(reason)]);
  expect(all.join()).not.toContain("secret");
});
