'use strict';
module.exports = require('./load.cjs').loadPatching('register.js');
