export const sandboxFamilies = {};
