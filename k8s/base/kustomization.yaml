resources: [services, pipeline]
