'use strict';
module.exports = require('./load.cjs').loadPatching('index.js');
