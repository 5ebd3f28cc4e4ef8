export default {
  base: "./",
  build: { outDir: "../../target/web", emptyOutDir: true, assetsInlineLimit: 0, chunkSizeWarningLimit: 2000 },
};
