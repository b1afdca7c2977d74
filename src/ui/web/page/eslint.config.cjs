// scripts/lint installs these packages, and names their directory in NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

module.exports = [
  {
    files: ["*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...parsesMarkup.map((property) => ({ property, message: "Names and answers stay text." })),
      ],
    },
  },
];
