import { vitePlugin } from "@remix-run/dev";

export default { plugins: [vitePlugin()], esbuild: { jsx: "automatic" } };
