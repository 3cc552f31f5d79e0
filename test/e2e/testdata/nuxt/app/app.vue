<template><h1>Hello from Nuxt</h1></template>

<style>
h1 { color: teal; }
</style>
