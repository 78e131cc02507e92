CREATE TABLE `engine` (
	`only` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `imported_keys` (
	`tenant` text NOT NULL,
	`kid` text NOT NULL,
	`jwk_json` text NOT NULL,
	PRIMARY KEY(`tenant`, `kid`)
);
--> statement-breakpoint
PRAGMA foreign_keys=OFF;--> statement-breakpoint
CREATE TABLE `__new_usage` (
	`tenant` text NOT NULL,
	`day` text NOT NULL,
	`squad` text NOT NULL,
	`project` text NOT NULL,
	`topology` text NOT NULL,
	`model` text NOT NULL,
	`flights` integer NOT NULL,
	`distinct_flights` integer NOT NULL,
	`calls` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`cache_read_tokens` integer NOT NULL,
	`cache_write_tokens` integer NOT NULL,
	`cost_usd` real NOT NULL,
	`uncounted_calls` integer NOT NULL,
	`unpriced_calls` integer NOT NULL,
	`estimated_calls` integer NOT NULL,
	`partial_calls` integer NOT NULL,
	`squad_key` text DEFAULT '' NOT NULL,
	`project_key` text DEFAULT '' NOT NULL,
	`label` text DEFAULT '' NOT NULL,
	`label_key` text DEFAULT '' NOT NULL,
	`priority` text DEFAULT '' NOT NULL,
	`key_id` text DEFAULT '' NOT NULL,
	`key_name` text DEFAULT '' NOT NULL,
	`origin` text DEFAULT '' NOT NULL,
	PRIMARY KEY(`tenant`, `day`, `squad`, `project`, `topology`, `model`, `key_id`, `label`, `priority`, `origin`)
);
--> statement-breakpoint
INSERT INTO `__new_usage`("tenant", "day", "squad", "project", "topology", "model", "flights", "distinct_flights", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd", "uncounted_calls", "unpriced_calls", "estimated_calls", "partial_calls", "squad_key", "project_key", "label", "label_key", "priority", "key_id", "key_name", "origin") SELECT "tenant", "day", "squad", "project", "topology", "model", "flights", "distinct_flights", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd", "uncounted_calls", "unpriced_calls", "estimated_calls", "partial_calls", "squad_key", "project_key", "label", "label_key", "priority", "key_id", "key_name", '' FROM `usage`;--> statement-breakpoint
DROP TABLE `usage`;--> statement-breakpoint
ALTER TABLE `__new_usage` RENAME TO `usage`;--> statement-breakpoint
PRAGMA foreign_keys=ON;