document.title = "Astro";
