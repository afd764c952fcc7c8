// Reads where GitHub is, and how to sign in. No message quotes a value, as any of them may be a misplaced secret.
import { createPrivateKey } from "node:crypto";
import { InputError } from "../../shared/util/errors.ts";
import { type Environment, parseUrl } from "../environment.ts";

export type Credentials = { readonly token: string } | { readonly appId: string; readonly privateKey: string };

/** Prefers the App when a token is set too, as CI systems set one unasked. */
export function readCredentials(env: Environment): Credentials {
  const token = env.GITHUB_TOKEN?.trim();
  const appId = env.GITHUB_APP_ID?.trim();
  const key = env.GITHUB_APP_PRIVATE_KEY?.trim();
  if (appId && key) {
    if (!/^[\w.]+$/.test(appId)) throw new InputError("GITHUB_APP_ID is not an App's id or client id");
    return { appId, privateKey: parseKey(key) };
  }
  if (appId || key || !token) {
    const missing = appId ? " (the key is missing)" : key ? " (the id is missing)" : "";
    throw new InputError(`to reach GitHub, set GITHUB_TOKEN, or GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY${missing}`);
  }
  if (!/^[!-~]+$/.test(token)) throw new InputError("GITHUB_TOKEN holds a character that no GitHub token has");
  return { token };
}

/** Such as the token of a job in GitHub Actions. */
export function isInstallationToken(credentials: Credentials): boolean {
  return "token" in credentials && credentials.token.startsWith("ghs_");
}

/** On its way into a variable, a key's line ends often become `\n` or spaces, or all of it becomes base64. */
function parseKey(text: string): string {
  const pem = text.includes("-----") ? text : Buffer.from(text, "base64").toString();
  const [, label, body = ""] = /-----BEGIN ([A-Z ]+)-----([^-]+)-----END/.exec(pem) ?? [];
  const base64 = body.replace(/\\[rn]|\s/g, "");
  try {
    const key = createPrivateKey(`-----BEGIN ${label}-----\n${base64}\n-----END ${label}-----\n`);
    if (key.asymmetricKeyType === "rsa") return key.export({ type: "pkcs8", format: "pem" }).toString();
  } catch {
    // OpenSSL's message would not help the user.
  }
  throw new InputError("GITHUB_APP_PRIVATE_KEY is not an RSA private key: give it the text of the App's .pem file");
}

export function readApiUrl(env: Environment): string {
  const text = env.GITHUB_API_URL?.trim() || "https://api.github.com";
  const url = parseUrl("GITHUB_API_URL", text, { allowQuery: false });
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function parseRepository(text: string): { owner: string; repo: string } {
  const [, owner, repo] = /^([\w-]+)\/(?!\.\.?$)([\w.-]+)$/.exec(text.trim().replace(/\.git$/, "")) ?? [];
  if (!owner || !repo) throw new InputError("a GitHub repository is written OWNER/NAME, such as acme/infrastructure");
  return { owner, repo };
}
