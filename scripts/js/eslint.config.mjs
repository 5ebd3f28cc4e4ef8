import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { ignores: ["page.js"], languageOptions: { globals: globals.node } },
  // The check of the page runs some of its functions in the browser.
  { files: ["page.js", "check-web.mjs"], languageOptions: { globals: globals.browser } },
];
