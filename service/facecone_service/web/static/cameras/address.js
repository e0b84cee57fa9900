// A password that starts with digits and a slash is read as a port and a path.
const ADDRESS_WITH_CREDENTIALS = /^([a-z]+:\/\/)([^:/?#]*)(?::(?!\d+\/)(.*))?@([^@]*)$/is;
const INVALID_IN_ESCAPED_TEXT = /[\s/?#@]/;

/** What the server returns instead of a secret. */
export const MASK = "***";

/**
 * Return `{ address, username, password }` for a URL whose credentials may or may not be
 * percent-encoded. `address` is trimmed and has no credentials; absent ones are undefined.
 */
export function splitAddress(text) {
  const match = text.trim().match(ADDRESS_WITH_CREDENTIALS);
  if (!match) return { address: text.trim() };
  const [, scheme, username, password, hostAndPath] = match;
  return {
    address: scheme + hostAndPath,
    username: decodeCredential(username),
    password: password && decodeCredential(password),
  };
}

function decodeCredential(text) {
  try {
    return INVALID_IN_ESCAPED_TEXT.test(text) ? text : decodeURIComponent(text);
  } catch {
    return text; // a literal percent sign
  }
}
