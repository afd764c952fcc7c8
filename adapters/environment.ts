import { InputError } from "../shared/util/errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export function parseUrl(variable: string, text: string, { allowQuery = true } = {}): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isPlain = url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
  if (isPlain && (allowQuery || !url.search)) return url;
  throw new InputError(`${variable} is not a plain https:// URL (its value is not shown, as it may be secret)`);
}
