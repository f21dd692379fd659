/** OpenLineage events for a run. */
@NullMarked
package dev.mortise.lineage;

import org.jspecify.annotations.NullMarked;
