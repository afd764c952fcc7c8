// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL templates

// Expressions that read files, with what `terraform console` gives for them.
export const FILES = {
  "plain.txt": "a ${name}",
  "lines.tftpl": '%{ for port in ports ~}\n- "${port}" \\n $${kept}\n%{ endfor ~}\n',
  "list.tftpl": "${jsonencode([for port in ports : port + 1])}\n",
  "rules/a.yaml": "1",
  "rules/b.yml": "2",
  "rules/deep/c.yaml": "3",
};

export const FILE_EXPRESSIONS: [string, unknown][] = [
  ['templatefile("plain.txt", { name = "b" })', "a b"],
  ['templatefile("lines.tftpl", { ports = [1, 2] })', '- "1" \\n ${kept}\n- "2" \\n ${kept}\n'],
  ['jsondecode(templatefile("${path.module}/list.tftpl", { ports = [1] }))', [2]],
  ['try(templatefile("plain.txt", {}), "fails")', "fails"],
  ['[fileexists("plain.txt"), fileexists("gone.txt")]', [true, false]],
  ['fileset(path.module, "rules/*.yaml")', ["rules/a.yaml"]],
  ['fileset("rules", "*.{yaml,yml}")', ["a.yaml", "b.yml"]],
  ['fileset("rules", "**/*.yaml")', ["a.yaml", "deep/c.yaml"]],
  ['fileset("rules", "**")', ["a.yaml", "b.yml", "deep/c.yaml"]],
  ['fileset("gone", "*")', []],
  ['[for name in fileset("rules", "?.y*") : yamldecode(file("rules/${name}"))]', [1, 2]],
  ['yamlencode({ b = [1, "x", { c = true }], a = null })', '"a": null\n"b":\n- 1\n- "x"\n- "c": true\n'],
];
