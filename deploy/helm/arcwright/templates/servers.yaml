{{- $name := include "arcwright.name" . }}
{{- range $role := list "coordinator" "worker" "predictor" }}
{{- $own := get $.Values $role }}
{{- $scales := dig "autoscaling" "enabled" false $own }}
{{- with dict "role" $role "Values" $.Values "Release" $.Release "Chart" $.Chart }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
spec:
  {{- if eq $role "coordinator" }}
  # A store admits one coordinator, so the old one must stop first.
  replicas: 1
  strategy: {type: Recreate}
  {{- else if not $scales }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "arcwright.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "arcwright.labels" . | nindent 8 }}
      {{- if .Values.metrics }}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9450"}
      {{- end }}
    spec:
      {{- include "arcwright.pod" . | nindent 6 }}
      containers:
        - {{- include "arcwright.container" . | nindent 10 }}
            {{- if eq $role "worker" }}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- if not (hasKey $own.env "ARCWRIGHT_MEMORY_LIMIT") }}
            - name: ARCWRIGHT_MEMORY_LIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory}}
            {{- end }}
            {{- end }}
          args:
            - {{ $role }}
            - --listen=0.0.0.0:7450
            - --health-listen=0.0.0.0:7460
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.metrics }}
            - --metrics-listen=0.0.0.0:9450
            {{- end }}
            {{- if eq $role "coordinator" }}
            - {{ printf "--store=%s" (.Values.store.url | default "/store") | quote }}
            {{- if .Values.data.existingClaim }}
            - --data-root=/data
            {{- end }}
            {{- range .Values.data.roots }}
            - {{ printf "--data-root=%s" . | quote }}
            {{- end }}
            {{- else }}
            - --coordinator={{ $name }}-coordinator:7450
            {{- end }}
            {{- if eq $role "worker" }}
            - --advertise=$(POD_IP):7450
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7450}
            {{- if .Values.metrics }}
            - {name: metrics, containerPort: 9450}
            {{- end }}
          # A coordinator answers only when it has read its store.
          startupProbe: {grpc: {port: 7460}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {grpc: {port: 7460}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7460}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
{{- if ne $role "worker" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
spec:
  selector: {{- include "arcwright.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 7450, targetPort: grpc, appProtocol: tls}
{{- end }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-{{ $role }}}
  minReplicas: {{ $own.autoscaling.minReplicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}
{{- end }}
{{- end }}
{{- end }}
