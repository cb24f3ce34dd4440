# Makes Tenon a runtime of KServe. Set `image` to where you pushed the image of the Containerfile.
# This has not been tried on a cluster.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: tenon
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    - name: onnx
      version: "1"
    - name: openvino_ir
  protocolVersions:
    - v2
  containers:
    - name: kserve-container
      image: tenon:0.2.0
      # KServe fetches the models once, in Triton's layout. Without reloading, the server makes no
      # copy of them, and so writes no file. The two limits keep clients within the pod's memory:
      # 1G for the models, and 256M for the buffers and for each of the two streams' tensors.
      args: [-repository, /mnt/models, -reload, "0",
             -p, device_memory_limit=1G, -max_buffered, 256M]
      ports:
        - containerPort: 8080
          protocol: TCP
      # The server listens only when its models are loaded.
      startupProbe:
        httpGet: {path: /v2/health/live, port: 8080}
        periodSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
      resources:
        requests: {cpu: "2", memory: 2Gi}
        limits: {cpu: "2", memory: 2Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        capabilities:
          drop: [ALL]
