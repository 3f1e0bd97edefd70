// Package secrets keeps secrets from the model, the log and exports. Each gets a
// stable stand-in, which a file tool turns back into the value.
//
// # What counts as a secret
//
// A secret is known from:
//
//   - The environment, and keys and tokens from any source: OPENAI_API_KEY,
//     PGPASSWORD=hunter22.
//   - Secret files, up to three folders deep or when a tool names one: .env, .env.local,
//     .envrc, .npmrc, *.tfvars, *.pem, master.key.
//   - Git's config, and Maven's and Gradle's settings: a token in a remote's URL.
//   - A name beside it, in any output: password: …, --token=…, Authorization: Bearer …,
//     user:…@host.
//   - Its shape, in any output: well-known tokens, JSON Web Tokens, private keys.
//
// Once known, a value is masked wherever it appears, also as JSON, in a URL or alone in Base64.
// Plain words, numbers, paths and placeholders are not secrets: POSTGRES_PASSWORD=postgres and
// AUTH_PROVIDER=firebase are shown, and reach commands. Nor is a password that the model made
// up itself. What you type is sent as you typed it.
//
// # Secrets that are cut or wrapped
//
// A piece of a known secret gets a stand-in of its own: 12 characters or more anywhere, or the
// first or last 6 where a line is cut or wrapped. Only its random part counts. Words, numbers,
// a vendor's prefix, a URL's host and a JSON Web Token's header are shown, and so are
// certificates and public keys.
//
// # Changing a file that holds one
//
// write, edit and apply_patch put the value back in the file that it came from, and refuse a
// stand-in in any other. A command or another tool that can change things is refused if it is
// given one, since it would use the stand-in as the value. A piece's stand-in turns back into
// that piece alone, and only in a file that holds just that piece.
//
// A script may give a real value to hame call. The tool gets it, and the rules, hooks and log
// its stand-in. A command, path or URL that holds one is refused, since it could not be judged.
package secrets
