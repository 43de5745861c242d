module example.com/arcwright

go 1.19
