// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL templates

import { describe, expect, test } from "vitest";
import { fromJson } from "../../../../shared/baseline/values/value.ts";
import { configure, plain, valueOfExpression } from "./support.ts";

const OUTPUT = 'output "it" { value = var.v }\n';
const summary = (configuration, name = "v") =>
  Object.fromEntries(configuration.resources(["t_r"]).map((it) => [it.address, plain(it.get(name))]));
const resource = (body) => `resource "t_r" "a" {\n${body}\n}\n`;

describe("variables", () => {
  const layers = [
    ["terraform.tfvars", 'v = "terraform.tfvars"'],
    ["terraform.tfvars.json", '{"v": "terraform.tfvars.json"}'],
    ["a.auto.tfvars.json", '{"v": "a.auto.tfvars.json"}'],
    ["b.auto.tfvars", 'v = "b.auto.tfvars"'],
  ];
  const main = {
    "main.tf": `${OUTPUT}variable "v" { default = "default" }`,
    "x.tfvars": 'v = "x"',
    "y.tfvars": 'v = "y"',
  };

  test.each([
    [0, {}, "default"],
    ...layers.map(([name], at) => [at + 1, {}, name]),
    [4, { variableFiles: ["y.tfvars", "x.tfvars"] }, "x"],
    [4, { variableFiles: ["x.tfvars"], variables: { v: "[flag]" } }, "[flag]"],
  ])("with %i files and %j the value is %j", async (count, options, expected) => {
    const { outputs } = await configure({ ...main, ...Object.fromEntries(layers.slice(0, count)) }, options);
    expect(plain(outputs.get("it"))).toBe(expected);
  });

  test.each([
    ["number", "22", 22],
    ["bool", "true", true],
    ["list(string)", '["a", 1]', ["a", "1"]],
    ["object({ a = optional(number, 1) })", "{}", { a: 1 }],
  ])("a flag for a %s", async (type, v, expected) => {
    expect(plain(await valueOfExpression("var.v", `variable "v" { type = ${type} }`, { variables: { v } }))).toEqual(
      expected,
    );
  });

  test("a value of the wrong type is refused without being shown", async () => {
    const { outputs } = await configure({
      "main.tf": `${OUTPUT}variable "v" { type = number }`,
      "terraform.tfvars": '\nv = "hunter2"',
    });
    expect(() => outputs.get("it")).toThrow(
      /^terraform.tfvars:2: the value of var.v is not valid: expected a number, found a string$/,
    );
  });
});

describe("expansion", () => {
  test.each([
    ["count = 2\nv = count.index", { "t_r.a[0]": 0, "t_r.a[1]": 1 }],
    ["count = 0", {}],
    ["for_each = { x = 1 }\nv = [each.key, each.value]", { 't_r.a["x"]': ["x", 1] }],
    ['for_each = false ? toset(["x"]) : []', {}],
    ["count = var.unset\nv = [count.index, 1]", { "t_r.a[*]": ["?", 1] }],
    ["for_each = var.unset\nv = each.value.port", { "t_r.a[*]": "?" }],
    ['for_each = toset(concat(["x"], var.unset))\nv = each.key', { 't_r.a["x"]': "x", "t_r.a[*]": "?" }],
    ["for_each = merge({ x = 1 }, var.unset)\nv = each.value", { 't_r.a["x"]': 1, "t_r.a[*]": "?" }],
    ['for_each = toset([sensitive("x")])', { "t_r.a[*]": null }],
    ['for_each = { (sensitive("x")) = 1 }', { "t_r.a[*]": null }],
    ["count = -1", { "t_r.a[*]": null }],
  ])("%j", async (body, expected) => {
    const configuration = await configure(`variable "unset" {}\n${resource(body)}`);
    expect(summary(configuration)).toEqual(expected);
    for (const it of configuration.resources(["t_r"]))
      expect(it.uncertain !== undefined).toBe(it.address.endsWith("[*]"));
  });

  test("nested blocks are plain, dynamic or a value, each with its place", async () => {
    const [it] = (
      await configure(
        resource(`rule { port = 1 }
          dynamic "rule" {
            for_each = concat([2, 3], var.unset)
            iterator = p
            content {
              port = p.value
              dynamic "inner" {
                for_each = { k = p.key }
                content { v = [inner.key, inner.value] }
              }
            }
          }
          other = [
            { port = 4 },
          ]
          cleared = []`),
      )
    ).resources(["t_r"]);
    const show = (block) => [block.place.line, plain(block.get("port")), block.uncertain?.reason];
    expect([...it.blocks("rule"), ...it.blocks("other")].map(show)).toEqual([
      [2, 1, undefined],
      [3, 2, undefined],
      [3, 3, undefined],
      [3, "?", "var.unset is not declared"],
      [15, 4, undefined],
    ]);
    expect(plain(it.blocks("rule")[2].blocks("inner")[0].get("v"))).toEqual(["k", 1]);
    expect([it.has("cleared"), it.blocks("cleared"), it.has("absent")]).toEqual([true, [], false]);
  });

  test("what is not asked for is not evaluated", async () => {
    const text = `${resource("v = 1\nw = local.loop")}resource "u" "b" { count = 1e9 }\nlocals { loop = local.loop }`;
    const configuration = await configure(text);
    expect(summary(configuration)).toEqual({ "t_r.a": 1 });
    expect(() => summary(configuration, "w")).toThrow("main.tf:6: local.loop depends on itself");
    expect(() => configuration.resources(["u"])).toThrow(/main.tf:5: more than the limit of 100,000 instances/);
  });

  test("state fills in only what the source leaves open", async () => {
    const known = (address, attribute) =>
      address === "t_r.a" ? { id: "sg-1", name: "old", v: ["x"] }[attribute] : undefined;
    const value = await valueOfExpression(
      "[t_r.a.id, t_r.a.name, t_r.a.v, t_r.a.arn]",
      resource('name = "new"\nv = uuid()'),
      { known: (address, attribute) => known(address, attribute) && fromJson(known(address, attribute)) },
    );
    expect(plain(value)).toEqual(["sg-1", "new", ["x"], "<t_r.a.arn>"]);
  });
});

describe("modules", () => {
  const child = `variable "v" {\ndefault = "default"\nnullable = false\n}\n${resource("v = var.v")}output "id" { value = t_r.a.id }`;

  test("two modules may use each other's outputs", async () => {
    const configuration = await configure({
      "main.tf": `module "x" {\nsource = "./m"\nfor_each = toset(["k.1"])\nv = module.y[0].id\n}
        module "y" {\nsource = "./m/"\ncount = 2\nv = count.index == 0 ? module.x["k.1"].id : null\n}`,
      "m/main.tf": child,
    });
    expect(summary(configuration)).toEqual({
      'module.x["k.1"].t_r.a': "<module.y[0].t_r.a.id>",
      "module.y[0].t_r.a": '<module.x["k.1"].t_r.a.id>',
      "module.y[1].t_r.a": "default",
    });
    expect(configuration.resource('module.x["k.1"].t_r.a')).toBe(configuration.resources(["t_r"])[0]);
    expect(configuration.resource("module.y[2].t_r.a")).toBeUndefined();
  });

  test("downloaded modules are read, and missing ones are listed", async () => {
    const configuration = await configure({
      "main.tf": `module "got" {\nsource = "a/b/aws"\ncount = var.unset\n}
        module "missing" { source = "git::https://user:hunter2@example.com/m" }
        module "gone" { source = "./gone" }
        module "off" {\nsource = "a/b/aws"\ncount = 0\n}\n${resource("v = module.missing.id")}`,
      ".terraform/modules/modules.json": JSON.stringify({ Modules: [{ Key: "got", Dir: ".terraform/modules/got" }] }),
      ".terraform/modules/got/main.tf": 'module "inner" { source = "./inner" }',
      ".terraform/modules/got/inner/main.tf": child,
    });
    expect(summary(configuration)).toEqual({ "t_r.a": "?", "module.got[*].module.inner.t_r.a": "default" });
    expect(configuration.resources(["t_r"])[1].uncertain.reason).toBe("var.unset is not declared");
    expect(configuration.unreadModules().map((it) => [it.reason, it.call.range.line])).toEqual([
      ["module.missing is not downloaded; run `terraform init` first", 5],
      ["module.gone has no Terraform files at gone", 6],
    ]);
  });

  test("providers are inherited or passed", async () => {
    const configuration = await configure({
      "main.tf": `provider "t" { region = "east" }\nprovider "t" {\nalias = "w"\nregion = "west"\n}\n${resource("provider = t.w")}
        module "x" { source = "./m" }\nmodule "y" {\nsource = "./m"\nproviders = { t = t.w }\n}`,
      "m/main.tf": child,
    });
    expect(configuration.resources(["t_r"]).map((it) => plain(it.provider().get("region")))).toEqual([
      "west",
      "east",
      "west",
    ]);
  });

  test("a literal keeps its origin on the way to a resource", async () => {
    const tfvars = '# office\r\nips = { office = ["203.0.113.7/32"] }\r\n';
    const configuration = await configure({
      "main.tf": `variable "ips" { type = map(set(string)) }
        locals { all = distinct(compact(flatten([for k, v in merge(var.ips, {}) : v]))) }
        module "x" {\nsource = "./m"\nv = "\${element(concat(sort(local.all), []), 0)}"\n}`,
      "terraform.tfvars": tfvars,
      "m/main.tf": child,
    });
    const [it] = configuration.resources(["t_r"]);
    const { file, line, start, end } = it.get("v").origin;
    expect([file, line, tfvars.slice(start, end)]).toEqual(["terraform.tfvars", 2, '"203.0.113.7/32"']);
    expect(child.slice(it.range("v").start, it.range("v").end)).toBe("var.v");
  });

  test("file() reads beside the module", async () => {
    const configuration = await configure({
      "main.tf": 'module "x" { source = "./m" }',
      "m/main.tf": resource(
        'v = [try(yamldecode(file("${path.module}/a.yaml")), 0), file("absent"), file("/etc/hosts")]',
      ),
      "m/a.yaml": "port: 22",
    });
    expect(await configuration.withFiles(() => summary(configuration))).toEqual({
      "module.x.t_r.a": [{ port: 22 }, "?", "?"],
    });
  });
});

describe("files", () => {
  test.each([
    ["OpenTofu's file shadows Terraform's", { "a.tf": resource("v = 1"), "a.tofu": resource("v = 2") }, 2],
    ["an override wins", { "a_override.tf": resource("v = 2"), "z.tf": resource("v = 1") }, 2],
    ["an override keeps the rest", { "override.tf": resource("w = 2"), "z.tf": resource("v = 1") }, 1],
    ["hidden files are skipped", { ".a.tf": "{{", "a.tf": resource("v = 1") }, 1],
    ["UTF-16", { "a.tf": Buffer.from(`\ufeff${resource("v = 1")}`, "utf16le") }, 1],
    [
      "the selected workspace",
      { "a.tf": resource("v = terraform.workspace"), ".terraform/environment": "prod" },
      "prod",
    ],
  ])("%s", async (_, texts, v) => {
    expect(summary(await configure(texts))).toEqual({ "t_r.a": v });
  });

  test("an override replaces all the blocks of a type", async () => {
    const texts = { "a.tf": resource("b { v = 1 }\nb { v = 2 }"), "override.tf": resource("b { v = 3 }") };
    expect(
      (await configure(texts))
        .resources(["t_r"])[0]
        .blocks("b")
        .map((it) => plain(it.get("v"))),
    ).toEqual([3]);
  });

  test("one file is read alone", async () => {
    expect(summary(await configure({ "d/a.tf": resource("v = 1"), "d/b.tf": "{{" }, {}, "d/a.tf"))).toEqual({
      "t_r.a": 1,
    });
  });

  test("JSON syntax", async () => {
    const json = {
      "//": "a comment",
      variable: { ports: { type: "list(number)", default: ["22"] }, raw: { default: "${a}" } },
      locals: [{ name: 'a "${upper("b")}"\\\n' }],
      resource: {
        t_r: {
          a: {
            v: ["${var.ports}", "${var.raw}", "${local.name}", "$${x}", "${t_r.a.id}/32"],
            rule: [{ port: 1 }],
            dynamic: { rule: { for_each: "${var.ports}", iterator: "p", content: { port: "${p.value}" } } },
          },
        },
      },
    };
    const configuration = await configure({ "a.tf.json": JSON.stringify(json, null, "\t") });
    expect(summary(configuration)).toEqual({ "t_r.a": [[22], "${a}", 'a "B"\\\n', "${x}", "<t_r.a.id>/32"] });
    expect(
      configuration
        .resources(["t_r"])[0]
        .blocks("rule")
        .map((it) => plain(it.get("port"))),
    ).toEqual([1, 22]);
  });

  test.each([
    [{ "a.tf": resource(""), "b.tf": resource("") }, 'b.tf:1: resource "t_r" "a" is already declared at a.tf:1'],
    [{ "a.tf": 'resource "t_r" {}' }, "a.tf:1: a resource block needs a type and a name"],
    [{ "a.tf": "v = 1" }, 'a.tf:1: "v" is set outside any block'],
    [{ "a.tf": 'module "m" { source = "./" }' }, "a.tf:1: more than the limit of 32 levels of modules"],
    [{ "a.tf.json": "[]" }, "a.tf.json:1: expected a JSON object"],
    [{ "a.tf": "", "terraform.tfvars": "x {}" }, "terraform.tfvars:1: a variable file holds only"],
    [{ "a.tf": "", ".terraform/modules/modules.json": "{" }, "modules.json: the list of downloaded modules is damaged"],
    [{ "a.txt": "" }, "this folder has no Terraform files"],
  ])("refuses %j", async (texts, message) => {
    await expect(configure(texts)).rejects.toThrow(message);
  });
});
