/** Domain records as Avro data, matched to their schemas by name. */
@NullMarked
package dev.routetuner.common.avro;

import org.jspecify.annotations.NullMarked;
