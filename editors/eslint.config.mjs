import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["vscode/out"] },
  js.configs.recommended,
  { files: ["**/*.ts"], extends: [typescript.configs.strictTypeChecked], languageOptions: { parserOptions: { projectService: true } } },
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["**/page.js"], languageOptions: { globals: globals.browser } },
);
