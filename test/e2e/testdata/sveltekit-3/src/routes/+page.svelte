<h1>Hello from SvelteKit</h1>

<style>
  h1 { color: teal; }
</style>
