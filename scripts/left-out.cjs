// Takes the place of a package that a library imports and Towline never calls.
module.exports = {};
