import js from "@eslint/js";

// tsc knows Node's globals, and reports the names that are not defined.
export default [js.configs.recommended, { files: ["*.js"], languageOptions: { sourceType: "commonjs" }, rules: { "no-undef": "off" } }];
