// Preloaded into a build, to load a package that is installed beside this file in place of another.
// Its URL names them: substitute.mjs?package=NAME&for=NAME

import module from "node:module";

const names = new URL(import.meta.url).searchParams;

/**
 * Bundlers resolve a configuration's imports before Node sees them, so a path counts as a name.
 * @template {{ parentURL?: string }} Context
 * @template Result
 * @param {string} specifier
 * @param {Context} context
 * @param {(specifier: string, context: Context) => Result} next
 * @returns {Result}
 */
export function resolve(specifier, context, next) {
  if (specifier !== names.get("for") && !specifier.endsWith(`/node_modules/${names.get("for")}/index.js`)) {
    return next(specifier, context);
  }
  return next(String(names.get("package")), { ...context, parentURL: import.meta.url });
}

// Before Node 22.15, hooks run in a thread that loads this file again.
if (module.registerHooks) module.registerHooks({ resolve });
else if (!names.has("hook")) module.register(`${import.meta.url}&hook`);
