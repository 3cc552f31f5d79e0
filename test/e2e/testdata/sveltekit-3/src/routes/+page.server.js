export const actions = { default: ({ url }) => url.origin };
